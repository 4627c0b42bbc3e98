// A model's error, in plain words.

import { h } from "../shared/dom.js";
import { amount, isExact, meaning, percent, quantileOf } from "../shared/format.js";
import { actions, muted } from "../shared/parts.js";

export function headline(model, scores) {
  const { order_by: time } = model.options;
  const where = !model.validation
    ? "On the rows that it learnt from"
    : time && time !== "none"
      ? "Forecasting later rows from earlier ones"
      : "On rows that it had not seen";
  const error = h(
    "strong",
    {},
    model.labels ? percent(scores.accuracy) : amount(isExact(scores) ? 0 : scores.mae, model),
  );
  return h(
    "section",
    { class: "card headline" },
    h(
      "p",
      {},
      `${where}, `,
      model.labels
        ? [`it gets ${model.target} right `, error, " of the time."]
        : [`it misses ${model.target} by `, error, " on average."],
    ),
    muted(
      perspective(model, scores),
      !model.validation && " None was held out to test it, so expect it to do worse on new rows.",
    ),
    actions(
      h("a", { class: "button primary", href: `#/models/${model.id}/predict` }, "Use this model"),
    ),
  );
}

/** What that error is to be held against. */
function perspective(model, { r2, roc_auc: auc }) {
  const { labels, positive_share: yes, target } = model;
  const share = quantileOf(model);
  if (labels) {
    return [
      yes !== undefined &&
        `Always answering ${labels[Number(yes > 0.5)]} would be right ${percent(Math.max(yes, 1 - yes))} of the time. `,
      auc != null &&
        `Given one row of each outcome, the model tells which is which ${percent(auc)} of the time.`,
    ];
  }
  if (share && share !== 0.5)
    return `It is meant to be ${share > 0.5 ? "high" : "low"}: it predicts ${meaning(model)}.`;
  return (
    r2 != null &&
    (r2 > 0
      ? `It explains ${percent(r2)} of how ${target} varies.`
      : "That is no better than guessing the average.")
  );
}
