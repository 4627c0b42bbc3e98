// The controls for the model's settings.

import { hasExposure, meaning } from "../shared/format.js";
import { details, field, grid, input, modelLink, muted, select } from "../shared/parts.js";
import { lookForNamesake, modelName, namesake } from "./naming.js";
import { FEWEST_FOR_CURVES, hasFewPoints, positiveOf, takesLogarithm } from "./order.js";
import { plan } from "./plan.js";
import { choices } from "./state.js";

const LOSSES = [
  ["", "A number"],
  ["logistic", "Yes or no"],
  ["poisson", "A count"],
  ["gamma", "A cost"],
  ["tweedie", "A cost that is often zero"],
  ["quantile", "A percentile, such as the median"],
  ["squared", "A number, by least squares"],
  ["huber", "A number, resisting outliers"],
];
const DEGREES = [
  ["", "Automatic curves"],
  ["1", "1: a straight line"],
  "2",
  "3",
  "4",
  "5",
  "6",
  ["auto", "The best of 1 to 6"],
];
const PENALTIES = [
  ["", "None"],
  ["ridge", "Ridge"],
  ["lasso", "Lasso"],
  ["elastic_net", "Elastic net"],
];
const SOLVERS = [
  ["", "Automatic"],
  ["closed_form", "Closed form"],
  ["gradient_descent", "Gradient descent"],
  ["coordinate_descent", "Coordinate descent"],
  ["newton", "Newton"],
];
const TRANSFORMS = [
  ["", "Automatic"],
  ["none", "As it is"],
  ["log", "Its logarithm"],
];
export function settingsView(change) {
  const { target, outcomes, noticed, loss, others, exposure, dates, time } = plan();
  const menu = (label, name, options, chosen = choices[name]) =>
    field(
      label,
      select(options, chosen, (value) => change({ [name]: value })),
    );
  const names = (columns) => columns.map(({ name }) => name);
  const live = namesake.value;
  return [
    grid(
      field(
        "Name",
        input(choices.name ?? modelName(), (name) => change({ name }), {
          id: "name",
          onchange: lookForNamesake,
        }),
      ),
      menu("Predicts", "loss", LOSSES, loss),
      loss === "quantile" &&
        field(
          "Percentile",
          input(choices.quantile, (quantile) => change({ quantile }), { inputmode: "decimal" }),
        ),
      loss === "logistic" &&
        outcomes &&
        menu("The chance of", "positive_label", outcomes.map(String), positiveOf(outcomes)),
      hasExposure(loss) &&
        others.length > 0 &&
        menu(
          "In proportion to",
          "exposure",
          [["", "Nothing"], ...names(others.filter(({ type }) => type === "number"))],
          exposure ?? "",
        ),
      dates.length > 0 &&
        menu(
          "Forecast along",
          "order_by",
          [...names(dates), ["", "Nothing: not a series"]],
          time ?? "",
        ),
      menu("Degree", "degree", DEGREES),
    ),
    noticed &&
      noticed === loss &&
      muted(
        outcomes
          ? `${target} has two outcomes, so the model gives a chance.`
          : `${target} looks like a count.`,
      ),
    time &&
      muted(
        `${time} is a date, so the model is tested by forecasting later rows from earlier ones.`,
      ),
    !choices.degree &&
      hasFewPoints() &&
      muted(`Under ${FEWEST_FOR_CURVES} points, the automatic fit is a straight line.`),
    live?.name === modelName().toLowerCase() &&
      muted(
        modelLink(live.name),
        ` exists, and predicts ${meaning(live)}. `,
        "This will be a new version of it, which goes live if it passes the checks against that one.",
      ),
    details(
      "More settings",
      false,
      grid(
        takesLogarithm(loss) && menu("Fit the target", "target_transform", TRANSFORMS),
        choices.degree && loss !== "quantile" && menu("Penalty", "penalty", PENALTIES),
        choices.degree && menu("Solver", "solver", SOLVERS),
      ),
      !choices.degree && muted("With a degree, you can also choose the penalty and the solver."),
    ),
  ];
}
