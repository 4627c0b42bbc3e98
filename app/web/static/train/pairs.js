// Two lists that are pasted, as x and y. What each value means is for the API to say.

import { h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { field, grid, muted, table } from "../shared/parts.js";
import { readingFields } from "../shared/reading.js";
import { choices } from "./state.js";

const ROWS_SHOWN = 8;
/** A comma that is not that of 120,000, nor that of Jan 31, 2024. */
const BETWEEN_VALUES = /(?<!\d),|(?<![a-z]\.? \d\d?),(?!\d{3}(?!\d))/i;

/** One to a line, or all on one line. A blank keeps its place, or the pairs after it would shift. */
function valuesOf(text) {
  const list = /^\s*\[([^]*)\]\s*$/.exec(text)?.[1].replaceAll("\n", " ") ?? text.trimEnd();
  const lines = list.split(/,? *\n/);
  const isOneLine = lines.length === 1 || isWrappedList(lines[0]);
  const values = isOneLine
    ? alongLine(lines.join(list.includes(", ") ? ", " : ",").replace(/^ +|[,;] *$/g, ""))
    : lines;
  return list ? values.map((value) => value.trim().replace(/^(["'])(.*)\1$/, "$2")) : [];
}

/** Whether a line is several numbers, and not one such as 1,200,000 or 12,00,000. */
function isWrappedList(line) {
  const isOneNumber = /^-?\d{1,3}(,\d{2,3})*,\d{3}(\.\d+)?$/.test(line.trim());
  return /^[-\d., ]+$/.test(line) && !isOneNumber && /, \S|,.*,/.test(line);
}

function alongLine(line) {
  if (/[\t;]/.test(line)) return line.split(/[\t;]/);
  if (/,\p{Sc}/u.test(line)) return line.split(/,\s*(?=\p{Sc})/u);
  if (!line.includes(", ")) return line.split(line.includes(" ") ? / +/ : ",");
  const spaced = line.split(/, +/);
  const hasDecimalCommas = choices.decimal === "," || spaced.every((value) => /\d,\d/.test(value));
  return hasDecimalCommas ? spaced : line.split(BETWEEN_VALUES);
}

/** Each pair has its `place`, from 1. A first pair of words above numbers gives the `names`. */
export function pastedPairs() {
  let [xs, ys] = [valuesOf(choices.x), valuesOf(choices.y)];
  if (!ys.length && choices.x.includes("\n") && xs.some((line) => line.includes("\t"))) {
    const rows = choices.x
      .trimEnd()
      .split("\n")
      .map((line) => line.split("\t").map((cell) => cell.trim()));
    if (rows.every((row) => row.length <= 2))
      [xs, ys] = [0, 1].map((side) => rows.map((row) => row[side]));
  }
  const length = Math.max(xs.length, ys.length);
  const pairs = Array.from({ length }, (_, index) => ({
    place: index + 1,
    x: xs[index] ?? "",
    y: ys[index] ?? "",
  })).filter(({ x, y }) => x || y);
  const [first, second] = pairs;
  const hasNumbers = ({ x, y }) => [x, y].map((value) => /^\P{L}*\d/u.test(value));
  const isHeader =
    second &&
    first.x &&
    /^\p{L}/u.test(first.y) &&
    !hasNumbers(first)[0] &&
    hasNumbers(second).every(Boolean);
  return isHeader ? { names: first, pairs: pairs.slice(1) } : { names: { x: "x", y: "y" }, pairs };
}

export function pairsView(change) {
  const { names, pairs } = pastedPairs();
  const area = (label, name, placeholder) =>
    field(
      label,
      h("textarea", {
        rows: 6,
        placeholder,
        value: choices[name],
        oninput: ({ target }) => change({ [name]: target.value }),
      }),
    );
  const shown =
    pairs.length > ROWS_SHOWN ? [...pairs.slice(0, ROWS_SHOWN - 1), pairs.at(-1)] : pairs;
  return [
    grid(
      area("x: what you know", "x", "80\n100\n120"),
      area("y: what to predict", "y", "120000\n150000\n180000"),
    ),
    pairs.length === 0
      ? muted("One value to a line, or all on one line with commas between them.")
      : [
          muted(`Read as ${counted(pairs.length, "point")}.`),
          table(
            "The points",
            ["Point", names.x, names.y],
            shown.map(({ place, x, y }) => [place, x || "blank", y || "blank"]),
          ),
        ],
    readingFields(choices, change, { isFile: false }),
  ];
}
