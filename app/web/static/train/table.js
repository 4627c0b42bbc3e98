// The chosen file: its sheets, and its first rows as they were read, under each column's controls.

import * as api from "../shared/api.js";
import { h } from "../shared/dom.js";
import { dropZone, filePicker } from "../shared/files.js";
import { capitalised, counted, quantity } from "../shared/format.js";
import {
  actions,
  badge,
  button,
  checkbox,
  field,
  grid,
  input,
  muted,
  progress,
  select,
} from "../shared/parts.js";
import { readingFields, sheetField } from "../shared/reading.js";
import { outcomeOf, refusal, warningList } from "../shared/remedies.js";
import { Task } from "../shared/task.js";
import { plan } from "./plan.js";
import { choices, upload } from "./state.js";

const ROWS_SHOWN = 6;
const MOST_COLUMNS = 150;
const MANY_COLUMNS = 12;
const MOST_PROBLEMS = 5;
const example = new Task();
const search = { file: null, text: "" };

/** `place` is as for a refusal. */
export function fileView(place) {
  const { file, preview, seen } = upload;
  const picker = filePicker("Choose a file", place.choose);
  const useExample = () =>
    example.run(async () =>
      place.choose(new File([await api.blob("static/houses.csv")], "houses.csv")),
    );
  if (!file) {
    return dropZone(
      "empty",
      place.choose,
      h("strong", {}, "Drop a spreadsheet here"),
      muted("CSV, Excel, Parquet, Arrow or JSON, just as it was saved"),
      actions(picker, button("Use the example", useExample)),
      outcomeOf(example),
    );
  }
  const settled = plan();
  const names = settled.table?.columns.map(({ name }) => name) ?? [];
  if (search.file !== file) Object.assign(search, { file, text: "" });
  return [
    dropZone(
      "",
      place.choose,
      h("strong", {}, file.name),
      preview.isBusy && preview.value && progress("Reading"),
      picker,
    ),
    grid(
      sheetField(choices, place.change, seen),
      settled.table &&
        field(
          "Column to predict",
          select(names, settled.target, (target) => place.change({ target })),
        ),
      names.length > MANY_COLUMNS &&
        field(
          "Find a column",
          input(search.text, (text) => (search.text = text), { type: "search" }),
        ),
    ),
    outcomeOf(preview, () => findings(settled, place, sheet(settled, place.change)), place),
    readingFields(choices, place.change),
  ];
}

/** Refusals go above the `rows`, and warnings below. Only those about the columns in use count. */
function findings({ table, target, outcomes, exposure, isUsed }, place, rows) {
  const matters = (name) =>
    name === undefined || name === target || name === exposure || isUsed(name);
  const problems = table.columns.filter(({ name, problem }) => problem && matters(name));
  const isText = table.columns.some(
    ({ name, type }) => name === target && type !== null && type !== "number",
  );
  const isMixed = table.warnings.some(({ feature }) => feature === target);
  return [
    isText &&
      !outcomes &&
      !isMixed &&
      refusal({
        message: `'${target}' cannot be predicted. Pick a column of numbers, or one with just two outcomes.`,
      }),
    problems
      .slice(0, MOST_PROBLEMS)
      .map(({ problem }) => refusal({ message: problem, code: "stray_cell" }, place)),
    problems.length > MOST_PROBLEMS &&
      muted(`And so in ${counted(problems.length - MOST_PROBLEMS, "more column")}.`),
    rows,
    warningList(
      table.warnings.filter(({ feature }) => matters(feature)),
      place,
    ),
  ];
}

function sheet(settled, change) {
  const { table, target, exposure, features, isUsed } = settled;
  const found = table.columns.filter(({ name }) =>
    name.toLowerCase().includes(search.text.trim().toLowerCase()),
  );
  // The target comes first, so that it is in sight however wide the table is.
  const columns = found
    .toSorted((a, b) => (b.name === target) - (a.name === target))
    .slice(0, MOST_COLUMNS);
  const style = ({ name }) =>
    name === target ? "target" : name !== exposure && !isUsed(name) && "unused";
  const cell = (value, { unit }) =>
    typeof value === "number" && unit ? quantity(value, unit, 8) : value;
  const use = (names, isIn) => {
    const without = (list) => list.filter((name) => !names.includes(name));
    const [include, exclude] = [without(choices.include), without(choices.exclude)];
    change(
      isIn
        ? { exclude, include: [...include, ...names] }
        : { include, exclude: [...exclude, ...names] },
    );
  };
  const others = found.map(({ name }) => name).filter((name) => name !== target);
  return [
    columns.length > MANY_COLUMNS &&
      button("Skip to the settings", () => document.getElementById("name").focus(), {
        class: "small skip",
      }),
    h(
      "div",
      { class: "scroll sheet", tabindex: 0, role: "region", "aria-label": "The first rows" },
      h(
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            columns.map((column) =>
              h(
                "th",
                { key: column.name, scope: "col", class: style(column) },
                heading(column, settled, use, change),
              ),
            ),
          ),
        ),
        h(
          "tbody",
          {},
          table.rows.slice(0, ROWS_SHOWN).map((row) =>
            h(
              "tr",
              {},
              columns.map((column) =>
                h("td", { class: style(column) }, cell(row[column.name], column)),
              ),
            ),
          ),
        ),
      ),
    ),
    h(
      "p",
      { class: "muted" },
      `It will learn from ${features.length} of the ${counted(table.columns.length - 1, "other column")}. `,
      columns.length < found.length &&
        `The first ${columns.length} are shown; search for the others. `,
      table.header_line > 1 && `Their names are on line ${table.header_line}. `,
      table.isPartial && "This is judged by the start of the file. ",
      table.columns.length > MANY_COLUMNS && [
        button(
          "Use all",
          () =>
            use(
              others.filter((name) => !settled.whySkipped(name)),
              true,
            ),
          { class: "small" },
        ),
        " ",
        button("Use none", () => use(others, false), { class: "small" }),
      ],
    ),
  ];
}

function heading({ name, type, unit }, { target, exposure, isUsed, whySkipped }, use, change) {
  const role = name === target ? "to predict" : name === exposure && "exposure";
  const isRetyped = choices.categorical.includes(name);
  const typeName = type ? capitalised(type) + (unit ? `, ${unit}` : "") : "Not read";
  const retype = (kind) =>
    change({
      categorical: [
        ...choices.categorical.filter((each) => each !== name),
        ...(kind ? [name] : []),
      ],
    });
  const types = [
    ["", isRetyped ? "As it appears" : typeName],
    ["category", "Category"],
  ];
  return [
    role
      ? h("div", {}, name, " ", badge(role))
      : checkbox(name, isUsed(name), (isIn) => use([name], isIn)),
    isRetyped || !(role || type === "category")
      ? select(types, isRetyped ? "category" : "", retype, { "aria-label": `Type of ${name}` })
      : h("div", { class: "type" }, typeName),
    !role &&
      !isUsed(name) &&
      h("small", {}, whySkipped(name) ? `Left out: ${whySkipped(name)}` : "Left out"),
  ];
}
