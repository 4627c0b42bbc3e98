// The model's settings, and the request that they make with the data.

import * as api from "../shared/api.js";
import { confirmed } from "../shared/dialog.js";
import { reveal } from "../shared/dom.js";
import { unchanged } from "../shared/files.js";
import { counted, hasExposure, meaning } from "../shared/format.js";
import { details, field, grid, input, modelLink, muted, select } from "../shared/parts.js";
import { readingOptions } from "../shared/reading.js";
import { pastedPairs } from "./pairs.js";
import { choices, lookForNamesake, modelName, namesake, plan, upload } from "./state.js";

const LOSSES = [
  ["", "A number"], ["logistic", "Yes or no"], ["poisson", "A count"], ["gamma", "A cost"],
  ["tweedie", "A cost that is often zero"], ["quantile", "A percentile, such as the median"],
  ["squared", "A number, by least squares"], ["huber", "A number, resisting outliers"],
];
const DEGREES = [["", "Automatic curves"], ["1", "1: a straight line"], "2", "3", "4", "5", "6", ["auto", "The best of 1 to 6"]];
const PENALTIES = [["", "None"], ["ridge", "Ridge"], ["lasso", "Lasso"], ["elastic_net", "Elastic net"]];
const SOLVERS = [
  ["", "Automatic"], ["closed_form", "Closed form"], ["gradient_descent", "Gradient descent"],
  ["coordinate_descent", "Coordinate descent"], ["newton", "Newton"],
];
const TRANSFORMS = [["", "Automatic"], ["none", "As it is"], ["log", "Its logarithm"]];
const FEWEST_FOR_CURVES = 10;

const takesLogarithm = (loss) => loss !== "logistic" && !hasExposure(loss);
const hasFewPoints = () => choices.source === "pairs" && pastedPairs().pairs.length < FEWEST_FOR_CURVES;

export function settingsView(change) {
  const { target, outcomes, noticed, loss, others, exposure, dates, time } = plan();
  const menu = (label, name, options, chosen = choices[name]) =>
    field(label, select(options, chosen, (value) => change({ [name]: value })));
  const names = (columns) => columns.map(({ name }) => name);
  const live = namesake.value;
  return [
    grid(
      field("Name", input(choices.name ?? modelName(), (name) => change({ name }), { id: "name", onchange: lookForNamesake })),
      menu("Predicts", "loss", LOSSES, loss),
      loss === "quantile" && field("Percentile", input(choices.quantile, (quantile) => change({ quantile }), { inputmode: "decimal" })),
      loss === "logistic" && outcomes && menu("The chance of", "positive_label", outcomes.map(String), positiveOf(outcomes)),
      hasExposure(loss) && others.length > 0
        && menu("In proportion to", "exposure", [["", "Nothing"], ...names(others.filter(({ type }) => type === "number"))], exposure ?? ""),
      dates.length > 0 && menu("Forecast along", "order_by", [...names(dates), ["", "Nothing: not a series"]], time ?? ""),
      menu("Degree", "degree", DEGREES)),
    noticed && noticed === loss
      && muted(outcomes ? `${target} has two outcomes, so the model gives a chance.` : `${target} looks like a count.`),
    time && muted(`${time} is a date, so the model is tested by forecasting later rows from earlier ones.`),
    !choices.degree && hasFewPoints() && muted(`Under ${FEWEST_FOR_CURVES} points, the automatic fit is a straight line.`),
    live?.name === modelName().toLowerCase() && muted(modelLink(live.name), ` exists, and predicts ${meaning(live)}. `,
      "This will be a new version of it, which goes live if it passes the checks against that one."),
    details("More settings", false, grid(
      takesLogarithm(loss) && menu("Fit the target", "target_transform", TRANSFORMS),
      choices.degree && loss !== "quantile" && menu("Penalty", "penalty", PENALTIES),
      choices.degree && menu("Solver", "solver", SOLVERS)),
    !choices.degree && muted("With a degree, you can also choose the penalty and the solver.")),
  ];
}

const positiveOf = (outcomes) => outcomes.map(String).find((each) => each === choices.positive_label) ?? String(outcomes[1]);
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
  const { table, target, outcomes, loss, others, exposure, features, dates, time, whySkipped } = plan();
  const used = features.map(({ name }) => name);
  if (!used.length) throw mistake("No column is left to learn from. Tick one.");
  const isLeftOut = (name) => name !== exposure && choices.exclude.includes(name);
  const options = {
    ...modelOptions(), ...readingOptions(choices), sheet: table.sheet, target, exposure,
    // A column that would be skipped is used only if all are named.
    ...(used.some(whySkipped) ? { features: used } : { exclude: others.map(({ name }) => name).filter(isLeftOut) }),
    categorical: choices.categorical.filter((name) => used.includes(name)),
    positive_label: loss === "logistic" && outcomes && choices.positive_label ? positiveOf(outcomes) : null,
    order_by: dates.length === 1 ? (time ? null : "none") : time,
  };
  return ["models/from-file", { body: api.form(options, file, file.name) }];
}

async function orderOfPairs() {
  const { names, pairs } = pastedPairs();
  const halves = pairs.filter(({ x, y }) => !x || !y);
  const whole = pairs.filter(({ x, y }) => x && y);
  if (!whole.length) throw mistake("Paste values for both x and y first.");
  if (halves.length) {
    const gaps = halves.slice(0, 4).map(({ place, x }) => `Point ${place} has no ${x ? "y" : "x"}.`);
    const choice = `Leave out ${counted(halves.length, "point")}, and train on the other ${whole.length}? If one list has only slipped, cancel and correct it.`;
    if (!(await confirmed("Do x and y line up?", [gaps.join(" "), choice], "Leave out and train"))) return null;
  }
  const { decimal, day_first: order, date_format, na_values, stray } = readingOptions(choices);
  const options = { ...modelOptions(), decimal, day_first: order && order === "true", date_format, stray };
  // The API leaves out a point with no y, so those that remain keep their places in its messages.
  const lists = { x: pairs.map(({ x }) => x || null), y: pairs.map(({ x, y }) => (x && y) || null) };
  return ["models", { json: { ...Object.fromEntries(api.pairs(options)), na_values, ...lists, features: [names.x], target: names.y } }];
}

/** Settings that do not apply are kept, in case they apply again, but are not sent. */
function modelOptions() {
  const { loss } = plan();
  const { degree, penalty, solver, target_transform: transform } = choices;
  const share = Number(choices.quantile.replace(",", ".").replace("%", "")) / 100;
  if (loss === "quantile" && !(share >= 0.01 && share < 1)) throw mistake("The percentile must be from 1 to 99, such as 90.");
  if (!modelName()) throw mistake("Give the model a name.");
  const shape = degree ? { degree: Number(degree) || degree, penalty: loss === "quantile" ? "" : penalty, solver }
    : { terms: hasFewPoints() ? null : "auto" };
  return {
    name: modelName(), loss, ...shape,
    quantile: loss === "quantile" ? Number(share.toPrecision(12)) : null,
    target_transform: takesLogarithm(loss) ? transform : null,
  };
}
