// The request that the choices make.

import * as api from "../shared/api.js";
import { confirmed } from "../shared/dialog.js";
import { reveal } from "../shared/dom.js";
import { unchanged } from "../shared/files.js";
import { counted, hasExposure } from "../shared/format.js";
import { readingOptions } from "../shared/reading.js";
import { modelName } from "./naming.js";
import { pastedPairs } from "./pairs.js";
import { plan } from "./plan.js";
import { choices, upload } from "./state.js";

export const FEWEST_FOR_CURVES = 10;

export const takesLogarithm = (loss) => loss !== "logistic" && !hasExposure(loss);
export const hasFewPoints = () =>
  choices.source === "pairs" && pastedPairs().pairs.length < FEWEST_FOR_CURVES;

export const positiveOf = (outcomes) =>
  outcomes.map(String).find((each) => each === choices.positive_label) ?? String(outcomes[1]);
const mistake = (detail) => api.failure({ detail });

/** The path and the options of the request; or null, if the user thinks better of it. */
export async function order() {
  if (choices.source === "pairs") return orderOfPairs();
  if (!upload.file) throw mistake("Choose a file first, or use the example.");
  while (upload.preview.isBusy) await upload.preview.finished;
  if (upload.preview.error) await upload.preview.again();
  if (upload.preview.error) {
    reveal(".card .problem");
    return null;
  }
  const file = await unchanged(upload.file);
  const { table, target, outcomes, loss, others, exposure, features, dates, time, whySkipped } =
    plan();
  const used = features.map(({ name }) => name);
  if (!used.length) throw mistake("No column is left to learn from. Tick one.");
  const isLeftOut = (name) => name !== exposure && choices.exclude.includes(name);
  const options = {
    ...modelOptions(),
    ...readingOptions(choices),
    sheet: table.sheet,
    target,
    exposure,
    // A column that would be skipped is used only if all are named.
    ...(used.some(whySkipped)
      ? { features: used }
      : { exclude: others.map(({ name }) => name).filter(isLeftOut) }),
    categorical: choices.categorical.filter((name) => used.includes(name)),
    positive_label:
      loss === "logistic" && outcomes && choices.positive_label ? positiveOf(outcomes) : null,
    order_by: dates.length === 1 ? (time ? null : "none") : time,
  };
  return ["models/from-file", { body: api.form(options, file) }];
}

async function orderOfPairs() {
  const { names, pairs } = pastedPairs();
  const halves = pairs.filter(({ x, y }) => !x || !y);
  const whole = pairs.filter(({ x, y }) => x && y);
  if (!whole.length) throw mistake("Paste values for both x and y first.");
  if (halves.length) {
    const gaps = halves
      .slice(0, 4)
      .map(({ place, x }) => `Point ${place} has no ${x ? "y" : "x"}.`);
    const choice = `Leave out ${counted(halves.length, "point")}, and train on the other ${whole.length}? If one list has only slipped, cancel and correct it.`;
    if (!(await confirmed("Do x and y line up?", [gaps.join(" "), choice], "Leave out and train")))
      return null;
  }
  const { decimal, day_first: order, date_format, na_values, stray } = readingOptions(choices);
  const options = {
    ...modelOptions(),
    decimal,
    day_first: order && order === "true",
    date_format,
    stray,
  };
  // The API leaves out a point with no y, so those that remain keep their places in its messages.
  const lists = {
    x: pairs.map(({ x }) => x || null),
    y: pairs.map(({ x, y }) => (x && y) || null),
  };
  return [
    "models",
    {
      json: {
        ...Object.fromEntries(api.pairs(options)),
        na_values,
        ...lists,
        features: [names.x],
        target: names.y,
      },
    },
  ];
}

/** Settings that do not apply are kept, in case they apply again, but are not sent. */
function modelOptions() {
  const { loss } = plan();
  const { degree, penalty, solver, target_transform: transform } = choices;
  const share = Number(choices.quantile.replace(",", ".").replace("%", "")) / 100;
  if (loss === "quantile" && !(share >= 0.01 && share < 1))
    throw mistake("The percentile must be from 1 to 99, such as 90.");
  if (!modelName()) throw mistake("Give the model a name.");
  const shape = degree
    ? { degree: Number(degree) || degree, penalty: loss === "quantile" ? "" : penalty, solver }
    : { terms: hasFewPoints() ? null : "auto" };
  return {
    name: modelName(),
    loss,
    ...shape,
    quantile: loss === "quantile" ? Number(share.toPrecision(12)) : null,
    target_transform: takesLogarithm(loss) ? transform : null,
  };
}
