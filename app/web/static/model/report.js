// What a model has learnt, and how far to trust it. It is also what prints.

import * as api from "../shared/api.js";
import { h, reveal } from "../shared/dom.js";
import { amount, counted, isExact, meaning, multiplies, number, percent, quantileOf } from "../shared/format.js";
import { actions, bars, button, card, code, details, muted, table } from "../shared/parts.js";
import { outcomeOf, warningList } from "../shared/remedies.js";
import { Task } from "../shared/task.js";
import { placeOfTraining } from "../train/screen.js";

const AT_FIRST = { bars: 12, curves: 6, maps: 2 };
const MOST_COEFFICIENTS = 500;
const LONG_EQUATION = 600;

export function reportTab(model, { effects: { importances, effects } }) {
  const shown = { ...AT_FIRST, picked: new Set() };
  const metrics = new Task();
  metrics.run(() => api.json(`models/${model.id}/metrics`));
  const plot = plotter(model);

  const ranked = Object.entries(importances).toSorted(([, a], [, b]) => b - a);
  const dates = model.features.filter(({ type }) => type === "date").map(({ name }) => name);
  const isSeries = dates.includes(model.options.order_by);
  const namesOf = ({ features, seasons = [] }) => features.map((name, index) => (seasons[index] ? `${name}:${seasons[index]}` : name));
  const alone = ranked.map(([name]) => name).filter((name) => !(isSeries && name === model.options.order_by));
  const seasons = effects.filter(({ features, seasons }) => features.length === 1 && seasons).map(namesOf);
  const pairs = effects.filter(({ features }) => features.length === 2).map(namesOf);
  const effect = (names) => plot("effect", `The effect of ${names.join(" and ")}`, names);
  const more = (kind, all, noun) => shown[kind] < all.length
    && actions(button(`Show all ${counted(all.length, noun)}`, () => (shown[kind] = all.length)));

  function importance() {
    const size = (value) => (model.labels ? `× ${number(Math.exp(value), 3)}` : `± ${multiplies(model) ? percent(Math.expm1(value), 2) : amount(value, model)}`);
    const pick = (name) => {
      shown.picked.add(name);
      reveal(`figure[data-of="${CSS.escape(name)}"]`);
    };
    const row = ([name, value]) => ({ name: button(name, () => pick(name), { class: "link" }), size: value, text: size(value) });
    return card("The columns, by importance",
      muted(`How far each one typically moves ${model.labels ? "the odds" : "the prediction"}.`),
      bars(ranked.slice(0, shown.bars).map(row)), more("bars", ranked, "column"));
  }

  const curves = () => card("What each column does",
    muted(`How ${model.labels ? "the odds move" : "the prediction moves"} from an average row's, with the others unchanged.`),
    plots(alone.filter((name, rank) => rank < shown.curves || shown.picked.has(name)).map((name) => effect([name])),
      !isSeries && seasons.map(effect)),
    more("curves", alone, "plot"));
  const fit = () => card("How well it fits", plots(
    alone.length > 0 && plot("fit", "The fit, against the training rows"),
    !model.labels && plot("residuals", "The errors on the training rows")));
  const notes = (title, isMeant) => model.warnings.some(isMeant)
    && card(title, warningList(model.warnings.filter(isMeant), placeOfTraining(model)));
  const isSimple = model.features.length === 1 && !isSeries;

  return {
    view: () => [
      model.validation ? headline(model, model.validation) : outcomeOf(metrics, ({ train }) => headline(model, train)),
      isSeries && card("Over time",
        h("div", { class: "plots wide" }, plot("effect", "The history and the forecast", [model.options.order_by]), seasons.map(effect))),
      isSimple ? fit() : model.features.length > 1 && importance(),
      notes("Worth knowing", ({ code }) => !["not_promoted", "column_skipped"].includes(code)),
      alone.length > 0 && curves(),
      pairs.length > 0 && card("Columns that act together",
        muted("Each map has both columns' effects. Where the table has no rows, it is a guess."),
        plots(pairs.slice(0, shown.maps).map(effect)), more("maps", pairs, "map")),
      !isSimple && fit(),
      notes("Columns left out", ({ code }) => code === "column_skipped"),
      card("The equation", equation(model), metrics.value && workings(model, metrics.value, plot)),
      actions(button("Print this report", () => print())),
    ],
  };
}

const plots = (...figures) => h("div", { class: "plots" }, figures);

/** Plots are asked for as they are first drawn, and one at a time, so as not to crowd the server. */
function plotter(model) {
  const tasks = new Map();
  let turn = Promise.resolve();
  return (kind, alt, feature = []) => {
    const path = `models/${model.id}/plots/${kind}.svg?${api.query({ feature })}`;
    if (!tasks.has(path)) {
      const [task, earlier] = [new Task(), turn];
      tasks.set(path, task);
      turn = task.run(() => earlier.then(() => api.blob(path)).then(URL.createObjectURL));
    }
    return h("figure", { key: path, "data-of": feature.join(" ") }, outcomeOf(tasks.get(path), (src) => h("img", { src, alt })));
  };
}

function headline(model, scores) {
  const { order_by: time } = model.options;
  const where = !model.validation ? "On the rows that it learnt from"
    : time && time !== "none" ? "Forecasting later rows from earlier ones" : "On rows that it had not seen";
  const error = h("strong", {}, model.labels ? percent(scores.accuracy) : amount(isExact(scores) ? 0 : scores.mae, model));
  return h("section", { class: "card headline" },
    h("p", {}, `${where}, `, model.labels ? [`it gets ${model.target} right `, error, " of the time."] : [`it misses ${model.target} by `, error, " on average."]),
    muted(perspective(model, scores), !model.validation && " None was held out to test it, so expect it to do worse on new rows."),
    actions(h("a", { class: "button primary", href: `#/models/${model.id}/predict` }, "Use this model")));
}

/** What that error is to be held against. */
function perspective(model, { r2, roc_auc: auc }) {
  const { labels, positive_share: yes, target } = model;
  const share = quantileOf(model);
  if (labels) {
    return [
      yes !== undefined && `Always answering ${labels[Number(yes > 0.5)]} would be right ${percent(Math.max(yes, 1 - yes))} of the time. `,
      auc != null && `Given one row of each outcome, the model tells which is which ${percent(auc)} of the time.`,
    ];
  }
  if (share && share !== 0.5) return `It is meant to be ${share > 0.5 ? "high" : "low"}: it predicts ${meaning(model)}.`;
  return r2 != null && (r2 > 0 ? `It explains ${percent(r2)} of how ${target} varies.` : "That is no better than guessing the average.");
}

function equation({ equation: text, terms = [] }) {
  const whole = code("The equation", text);
  const hasCurves = /\b(smooth|shrink|trend)\(/.test(text);
  return [
    hasCurves && muted(`It is a sum of ${counted(terms.length, "term")}. Each smooth, shrink or trend stands for a curve, a map or a set of levels, like those above.`),
    text.length > LONG_EQUATION ? details("In full", false, whole) : whole,
  ];
}

function workings(model, { coefficients, solver, candidates }, plot) {
  const rows = coefficients.slice(0, MOST_COEFFICIENTS);
  const hasErrors = rows.some((row) => row.std_error !== null);
  const cells = (row) => [
    row.term, number(row.estimate, 6),
    ...(hasErrors ? [row.std_error, row.lower, row.upper, row.p_value].map((value) => number(value)) : []),
  ];
  const hasPercentages = model.target_unit === "%" || model.features.some(({ unit }) => unit === "%");
  return [
    hasPercentages && muted("In it, a percentage is a fraction: 5% is 0.05."),
    rows.length > 1 && details("Coefficients", rows.length <= 20,
      table("Coefficients", ["Term", "Estimate", ...(hasErrors ? ["Std. error", "95% from", "to", "p"] : [])], rows.map(cells)),
      rows.length < coefficients.length && muted(`The first ${rows.length} of ${number(coefficients.length)}.`)),
    !model.options.terms && (solver.loss_history.length > 0 || candidates.length > 1)
      && plots(plot("loss", "The loss, by iteration or by candidate")),
  ];
}
