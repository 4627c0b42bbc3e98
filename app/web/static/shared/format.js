// Numbers with their units and sensible digits, and what a model predicts, in words.

const CURRENCY = /^([A-Z]{0,3}\p{Sc})(\/.*)?$/u;
const COUNTS_AND_COSTS = ["poisson", "gamma", "tweedie"];

/** To so many significant digits, but with every whole one. */
export function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-5 || size >= 1e15)) return value.toExponential(Math.min(digits, 4) - 1);
  const rounding =
    size >= 10 ** (digits - 1)
      ? { maximumFractionDigits: 0 }
      : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", { ...rounding, signDisplay: "negative" });
}

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share, digits = 3) =>
  share == null ? "–" : `${number(100 * share, digits)}%`;
export const signed = (value, show) => (value < 0 ? "−" : "+") + show(Math.abs(value));
export const moment = (iso) =>
  new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** A percentage is held as its fraction. */
export function quantity(value, unit, digits = 4) {
  if (unit === "%" || value == null) return percent(value, digits);
  const [, sign, per = ""] = CURRENCY.exec(unit) ?? [];
  if (!sign) return number(value, digits) + (unit ? ` ${unit}` : "");
  return `${value < 0 ? "-" : ""}${sign}${number(Math.abs(value), digits).replace(/\.\d$/, "$&0")}${per}`;
}

/** A difference in the target, such as an error. */
export function amount(value, { target_unit: unit }) {
  if (value == null) return "–";
  const rounded = Number(value.toPrecision(3));
  return unit === "%" ? `${number(100 * rounded, 3)} points` : quantity(rounded, unit, 3);
}

/** A prediction, to as many digits as the model's error leaves any meaning in. */
export function prediction(value, model) {
  if (value == null) return "–";
  if (model.labels)
    return value < 0.001 ? "under 0.1%" : value > 0.999 ? "over 99.9%" : percent(value);
  const place = (size) => Math.floor(Math.log10(Math.abs(size) || 1e-300));
  const digits = Math.min(
    Math.max(3 + place(value) - place(model.validation?.mae ?? value / 1e3), 3),
    7,
  );
  return quantity(Number(value.toPrecision(digits)), model.target_unit, digits);
}

/** What is left of an error in an exact fit is the arithmetic's own rounding. */
export const isExact = ({ r2 }) => r2 > 1 - 1e-14;

export function heldOutError(model) {
  if (!model.validation) return "–";
  const { accuracy, mae } = model.validation;
  return model.labels
    ? `${percent(1 - accuracy)} wrong`
    : amount(isExact(model.validation) ? 0 : mae, model);
}

export const hasExposure = (loss) => COUNTS_AND_COSTS.includes(loss);
/** Whether its effects are multipliers: of the target, or of a yes's odds. */
export const multiplies = ({ labels, options }) =>
  Boolean(labels) || options.target_transform === "log" || hasExposure(options.loss);
export const quantileOf = ({ options }) =>
  options.loss === "quantile" ? (options.quantile ?? 0.5) : null;

/** It follows the word "predicts". */
export function meaning(model) {
  const share = quantileOf(model);
  if (model.labels) return `the chance that ${model.target} is ${model.positive_label}`;
  if (share === 0.5) return `the median ${model.target}`;
  if (share) return `the ${model.target} that ${percent(share, 6)} of such rows stay under`;
  if (!hasExposure(model.options.loss)) return model.target;
  return `the expected ${model.target}${model.exposure ? `, given ${model.exposure}` : ""}`;
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
