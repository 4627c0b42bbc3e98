// A whole file, given back with a prediction on each row and an account of the rows to look at.

import * as api from "../shared/api.js";
import { h } from "../shared/dom.js";
import { download, stemOf, TABLE } from "../shared/files.js";
import { counted, number, prediction } from "../shared/format.js";
import { actions, button, card, checkbox, grid, muted, table } from "../shared/parts.js";
import { sheetField } from "../shared/reading.js";
import { newRows } from "./new_rows.js";
import { rowWarnings } from "./warnings.js";

export const COVERAGE = 0.9;

/** Asks for a range too, and goes without if this model has none. */
export function withRange(ask) {
  return ask({ interval: COVERAGE }).catch((error) => {
    if (error.code !== "interval_unavailable") throw error;
    return ask({});
  });
}

export function fileCard(model) {
  const rows = newRows("priced", { unknown: "skip", estimate: "" }, (body, options, call) =>
    withRange(async (range) => {
      const headers = { ...TABLE, Accept: "multipart/form-data" };
      const path = `models/${model.id}/predict?${api.query({ ...options, ...range })}`;
      const parts = await (await api.request(path, { ...call, body, headers })).formData();
      return { report: JSON.parse(parts.get("report")), csv: parts.get("file") };
    }),
  );
  const { choices, change } = rows;

  function priced({ report, csv }, file) {
    const { rows: all, flagged, first_flagged: first, sheet, warnings } = report;
    const name = `${stemOf(file.name)}${report.sheets.length > 1 ? `-${sheet}` : ""}-predicted.csv`;
    const cells = (row) =>
      Object.entries(row.cells)
        .map(([column, text]) => `${column}: ${text || "blank"}`)
        .join("; ");
    const hasUnknowns =
      choices.unknown === "average" || warnings.some(({ code }) => code === "unknown_value");
    return [
      h(
        "p",
        { class: "summary" },
        h("strong", {}, `${number(report.priced)} of ${counted(all, "row")}`),
        sheet && ` of the sheet ${sheet}`,
        report.priced === 1 ? " has a prediction. " : " have a prediction. ",
        flagged
          ? [
              h("strong", {}, counted(flagged, "row")),
              flagged === 1 ? " is flagged." : " are flagged.",
            ]
          : "None is flagged.",
      ),
      grid(sheetField(choices, change, report)),
      actions(button(`Download ${name}`, () => download(csv, name), { class: "primary" })),
      rowWarnings(model, warnings, rows),
      hasUnknowns &&
        checkbox(
          "Where a value is blank or new to the model, take the average",
          choices.unknown === "average",
          (averages) => change({ unknown: averages ? "average" : "skip" }),
        ),
      flagged > 0 && [
        // The header is the download's first line.
        table(
          "Flagged rows",
          ["Line of the download", "Prediction", "What to check"],
          first.map((row) => [
            row.row + 2,
            row.prediction === null ? "None" : prediction(row.prediction, model),
            cells(row) || "The prediction itself",
          ]),
          "wrapping",
        ),
        muted(
          first.length < flagged && `These are ${first.length} of them. `,
          "In the download, the column warnings marks each one.",
        ),
      ],
    ];
  }

  return () =>
    card(
      "A whole file",
      muted(
        "Choose a table with the same columns. It comes back as CSV, with a prediction and its range on each row.",
      ),
      model.options.loss !== "quantile" &&
        model.warnings.some(({ code }) => code === "biased_total") &&
        checkbox("Give means, which add up to a total", choices.estimate === "mean", (means) =>
          change({ estimate: means ? "mean" : "" }),
        ),
      rows.view("Choose a file to predict", priced),
    );
}
