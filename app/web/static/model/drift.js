// How the rows that a model has lately priced differ from those that it learnt from.

import * as api from "../shared/api.js";
import { h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { badge, bars, button, card, field, grid, muted, select } from "../shared/parts.js";
import { outcomeOf } from "../shared/remedies.js";
import { Task } from "../shared/task.js";

const PERIODS = [
  ["1", "The last hour"],
  ["24", "The last day"],
  ["168", "The last week"],
  ["720", "The last 30 days"],
];
const FEWEST_ROWS = 100;
/** How long the server may take to count the rows that it has just priced. */
const COUNTING_MS = 3000;
const LARGE_SCORE = 0.25;

export function driftTab(model) {
  const drift = new Task();
  let hours = "24";
  const refresh = () =>
    drift.run((call) => api.json(`models/${model.id}/drift?hours=${hours}`, call));
  function open() {
    refresh();
    setTimeout(refresh, COUNTING_MS);
  }
  open();
  const view = () =>
    card(
      "Drift",
      muted(
        "Whether the rows that this version is asked about still look like those that it learnt from.",
      ),
      grid(
        field(
          "Period",
          select(PERIODS, hours, (chosen) => ((hours = chosen), refresh())),
        ),
        h("div", {}, button("Refresh", refresh)),
      ),
      outcomeOf(drift, findings),
    );
  return { view, refresh: open };
}

function findings({ rows, features, prediction }) {
  if (rows < FEWEST_ROWS) {
    return h(
      "p",
      { class: "summary" },
      `It has predicted ${counted(rows, "row")} in that time. It takes ${FEWEST_ROWS} to tell.`,
    );
  }
  const drifted = features.filter((each) => each.drifted).length;
  const ranked = features.toSorted((a, b) => b.drifted - a.drifted || b.score - a.score);
  const all = [{ ...prediction, name: h("em", {}, "The prediction") }, ...ranked];
  const row = ({ name, score, drifted }) => ({
    name: [name, " ", drifted && badge("drifted", "warm")],
    size: score,
    text: score.toFixed(2),
  });
  return [
    h(
      "p",
      { class: "summary" },
      `Over ${counted(rows, "row")}, `,
      h("strong", {}, drifted ? `${counted(drifted, "column")} drifted.` : "no column drifted."),
      prediction.drifted && " The predictions have moved.",
    ),
    bars(all.map(row), { longest: Math.max(LARGE_SCORE, ...all.map(({ score }) => score)) }),
    muted(`A score of 0 is no change, and ${LARGE_SCORE} is a large one.`),
  ];
}
