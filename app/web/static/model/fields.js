// A feature's field in the form, and what the API gets for it.

import { h } from "../shared/dom.js";
import { input, select } from "../shared/parts.js";

const MOST_CHOICES = 60;
const GAP = "(empty)";

export function controlOf(feature, value, onValue, list) {
  const { type, levels = [], unit, has_gaps: hasGaps } = feature;
  const gap = hasGaps ? [GAP] : [];
  if (type === "date") {
    const hasTimes = `${feature.min}${feature.max}`.includes("T");
    return input(value, onValue, { type: hasTimes ? "datetime-local" : "date" });
  }
  if (type === "category" && levels.length <= MOST_CHOICES)
    return select([["", "Not known"], ...levels, ...gap], value, onValue);
  const matching = levels
    .values()
    .filter((level) => level.toLowerCase().includes(value.toLowerCase()))
    .take(MOST_CHOICES);
  const bare = (end) => String(Number((unit === "%" ? 100 * end : end).toPrecision(6)));
  const placeholder =
    type === "category"
      ? "Not known"
      : "min" in feature
        ? `${bare(feature.min)} to ${bare(feature.max)}`
        : "1";
  return [
    input(value, onValue, { placeholder, list: (hasGaps || type === "category") && list }),
    h(
      "datalist",
      { id: list },
      [...matching, ...gap].map((choice) => h("option", { key: choice, value: choice })),
    ),
  ];
}

/** What the API gets for a field. */
export function cellOf(model, feature, text) {
  const { name, type, unit, max, has_gaps: hasGaps } = feature;
  if (text === GAP) return null;
  if (!text && type === "date") return max;
  // Where training had gaps, a gap means something, such as no garage. That is not the same as unknown.
  if (!text && hasGaps) return type === "category" ? "(not known)" : model.example[name];
  if (!text) return null;
  if (type !== "number") return text;
  if (readsTwoWays(model, feature, text)) return likelierReading(feature, text);
  if (unit === "%") return /\d$/.test(text) ? `${text}%` : text;
  return String(Number(text)) === text ? Number(text) : text;
}

/** As 1,500 does; and 1.500, for a column that had decimal commas. */
export const readsTwoWays = (model, { name }, text) =>
  /^-?[1-9]\d{0,2}[.,]\d{3}$/.test(text) &&
  (text.includes(",") || model.spelling?.[name] === "decimal comma");

/** The two are a thousand times apart, so the training range nearly always tells. If not, it is as the page writes numbers. */
function likelierReading({ unit, min = -Infinity, max = Infinity }, text) {
  const thousands = Number(text.replace(/[.,]/, "")) / (unit === "%" ? 100 : 1);
  const [usual, other] = text.includes(",")
    ? [thousands, thousands / 1000]
    : [thousands / 1000, thousands];
  const distance = (value) =>
    Math.abs(Math.log(Math.abs(Math.min(Math.max(value, min), max) / value)));
  return distance(other) < distance(usual) ? other : usual;
}
