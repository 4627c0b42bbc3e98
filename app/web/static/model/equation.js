// A model's equation, its coefficients, and how the solver came to them.

import { counted, number } from "../shared/format.js";
import { code, details, muted, table } from "../shared/parts.js";
import { plots } from "./plots.js";

const MOST_COEFFICIENTS = 500;
const LONG_EQUATION = 600;

export function equation({ equation: text, terms = [] }) {
  const whole = code("The equation", text);
  const hasCurves = /\b(smooth|shrink|trend)\(/.test(text);
  return [
    hasCurves &&
      muted(
        `It is a sum of ${counted(terms.length, "term")}. Each smooth, shrink or trend stands for a curve, a map or a set of levels, like those above.`,
      ),
    text.length > LONG_EQUATION ? details("In full", false, whole) : whole,
  ];
}

export function workings(model, { coefficients, solver, candidates }, plot) {
  const rows = coefficients.slice(0, MOST_COEFFICIENTS);
  const hasErrors = rows.some((row) => row.std_error !== null);
  const cells = (row) => [
    row.term,
    number(row.estimate, 6),
    ...(hasErrors
      ? [row.std_error, row.lower, row.upper, row.p_value].map((value) => number(value))
      : []),
  ];
  const hasPercentages =
    model.target_unit === "%" || model.features.some(({ unit }) => unit === "%");
  return [
    hasPercentages && muted("In it, a percentage is a fraction: 5% is 0.05."),
    rows.length > 1 &&
      details(
        "Coefficients",
        rows.length <= 20,
        table(
          "Coefficients",
          ["Term", "Estimate", ...(hasErrors ? ["Std. error", "95% from", "to", "p"] : [])],
          rows.map(cells),
        ),
        rows.length < coefficients.length &&
          muted(`The first ${rows.length} of ${number(coefficients.length)}.`),
      ),
    !model.options.terms &&
      (solver.loss_history.length > 0 || candidates.length > 1) &&
      plots(plot("loss", "The loss, by iteration or by candidate")),
  ];
}
