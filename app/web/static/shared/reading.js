// How a file is read: the choices, and their controls.

import { button, checkbox, details, field, grid, select, wholeInput } from "./parts.js";

export const ENCODINGS = [
  ["cp1252", "Western European"],
  ["cp1250", "Central European"],
  ["cp1251", "Cyrillic"],
  ["utf-16", "UTF-16"],
  ["cp1253", "Greek"],
  ["cp1254", "Turkish"],
  ["cp1255", "Hebrew"],
  ["cp1256", "Arabic"],
  ["cp1257", "Baltic"],
  ["cp1258", "Vietnamese"],
  ["cp874", "Thai"],
  ["cp932", "Japanese"],
  ["cp949", "Korean"],
  ["gb18030", "Simplified Chinese"],
  ["cp950", "Traditional Chinese"],
  ["koi8-r", "Cyrillic (KOI8)"],
  ["mac_roman", "Western European (Mac)"],
  ["cp850", "Western European (DOS)"],
];
export const DECIMALS = [
  [".", "Point: 1,234.5"],
  [",", "Comma: 1.234,5"],
];
export const DATE_ORDERS = [
  ["true", "Day first: 31/01"],
  ["false", "Month first: 01/31"],
];
const DELIMITERS = [
  [",", "Comma"],
  [";", "Semicolon"],
  ["tab", "Tab"],
  ["|", "Bar"],
  [" ", "Space"],
];
const DATE_PARTS = {
  YYYY: "%Y",
  YY: "%y",
  MMMM: "%B",
  MMM: "%b",
  MM: "%m",
  DD: "%d",
  hh: "%H",
  mm: "%M",
  ss: "%S",
};

export const freshReading = () => ({
  sheet: "",
  encoding: "",
  delimiter: "",
  decimal: "",
  day_first: "",
  date_format: "",
  na_values: [],
  stray: "",
});
export const READING = Object.keys(freshReading());

/** A file of the same name is the corrected one. It may well have been saved in another encoding. */
export const readingOf = (file, earlier) =>
  file.name === earlier?.name ? { encoding: "" } : freshReading();

/** As people write a date's pattern, from the API's. */
export const asPattern = (format) =>
  format.replace(
    /%./g,
    (part) => Object.keys(DATE_PARTS).find((key) => DATE_PARTS[key] === part) ?? part,
  );

export function readingOptions(choices) {
  const asFormat = (pattern) => {
    const parts = new RegExp(Object.keys(DATE_PARTS).join("|"), "g");
    return (/hh/.test(pattern) ? pattern : pattern.toUpperCase()).replace(
      parts,
      (part) => DATE_PARTS[part],
    );
  };
  const options = Object.fromEntries(READING.map((name) => [name, choices[name]]));
  return options.date_format.includes("%")
    ? options
    : { ...options, date_format: asFormat(options.date_format) };
}

/** `table` has the `sheets`, and the `sheet` that was read. */
export function sheetField(choices, change, table) {
  return (
    table?.sheets.length > 1 &&
    field(
      "Sheet",
      select(table.sheets, choices.sheet || table.sheet, (sheet) => change({ sheet })),
    )
  );
}

/** They open by themselves once one is set, so that a choice is never out of sight. */
export function readingFields(choices, change, { isFile = true } = {}) {
  const menu = (label, name, options, usual = "As it appears") =>
    field(
      label,
      select([["", usual], ...options], choices[name], (value) => change({ [name]: value })),
    );
  const typed = (label, value, placeholder, changed) =>
    field(
      label,
      wholeInput(value, (text) => change(changed(text)), { placeholder }),
    );
  const gaps = (text) => ({
    na_values: text
      .split(";")
      .map((each) => each.trim())
      .filter(Boolean),
  });
  const isChanged = READING.some((name) => name !== "sheet" && choices[name].length > 0);
  return details(
    "How it is read",
    isChanged,
    grid(
      isFile && menu("Encoding", "encoding", ENCODINGS, "UTF-8"),
      isFile && menu("Between cells", "delimiter", DELIMITERS),
      menu("Decimal", "decimal", DECIMALS),
      menu("Dates", "day_first", DATE_ORDERS),
      typed("Date pattern", choices.date_format, "Such as YY/MM/DD", (text) => ({
        date_format: text,
      })),
      typed("Also missing", choices.na_values.join("; "), "Such as -200; unknown", gaps),
    ),
    checkbox("Skip stray cells, and rows that are not data", choices.stray === "skip", (skips) =>
      change({ stray: skips ? "skip" : "" }),
    ),
    isChanged && button("Read it as it appears", () => change(freshReading()), { class: "small" }),
  );
}
