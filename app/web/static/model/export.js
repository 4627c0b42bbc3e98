// The model to take away: as one SELECT for a database, or as a file for another server.

import * as api from "../shared/api.js";
import { download } from "../shared/files.js";
import { actions, button, card, code, field, grid, input, muted, select } from "../shared/parts.js";
import { outcomeOf } from "../shared/remedies.js";
import { Task } from "../shared/task.js";

const DIALECTS = [
  ["postgresql", "PostgreSQL"],
  ["sqlite", "SQLite"],
  ["duckdb", "DuckDB"],
];
const CHARACTERS_SHOWN = 20_000;

export function exportTab(model) {
  const choices = { dialect: "postgresql", table: model.name.replace(/\W/g, "_") };
  const [sql, saving] = [new Task(), new Task()];
  const stem = `${model.name}-${model.version}`;
  let copied = null;

  function change(changes) {
    Object.assign(choices, changes);
    const path = `models/${model.id}/export?${api.query({ format: "sql", ...choices })}`;
    sql.clear();
    if (choices.table.trim()) sql.run(async (call) => (await api.request(path, call)).text());
  }

  const copy = (text) =>
    saving.run(() => navigator.clipboard.writeText(text).then(() => void (copied = text)));
  const statement = (text) => [
    code("The SQL", text.slice(0, CHARACTERS_SHOWN)),
    text.length > CHARACTERS_SHOWN &&
      muted("That is only its start. Copy or download the whole of it."),
    actions(
      button("Download the SQL", () => download(new Blob([text]), `${stem}.sql`), {
        class: "primary",
      }),
      // Browsers keep the clipboard from pages that come over plain HTTP.
      navigator.clipboard && button(copied === text ? "Copied" : "Copy", () => copy(text)),
    ),
  ];
  const save = () =>
    saving.run(async () => download(await api.blob(`models/${model.id}/export`), `${stem}.json`));

  change({});
  return {
    view: () => [
      card(
        "As SQL",
        muted(
          "One SELECT that adds the column prediction to a table. A row that cannot be predicted gets NULL.",
        ),
        grid(
          field(
            "Database",
            select(DIALECTS, choices.dialect, (dialect) => change({ dialect })),
          ),
          field(
            "Table",
            input(choices.table, (table) => change({ table })),
          ),
        ),
        outcomeOf(sql, statement),
      ),
      card(
        "As a file",
        muted("For another server, or for Python. It holds no training rows."),
        actions(button(`Download ${stem}.json`, save)),
        saving.error && outcomeOf(saving),
      ),
    ],
  };
}
