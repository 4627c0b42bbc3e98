// A version's errors on a file whose true values are known, alone or against another version's.

import * as api from "../shared/api.js";
import { h } from "../shared/dom.js";
import { TABLE } from "../shared/files.js";
import { amount, counted, isExact, meaning, number, percent, signed } from "../shared/format.js";
import { card, field, grid, muted, select, table } from "../shared/parts.js";
import { newRows } from "./new_rows.js";
import { rowWarnings } from "./warnings.js";

const MOST_GROUPS = 200;

export function compareCard(model) {
  /** The versions that predict the same thing. */
  let others = [];
  const rows = newRows(
    "compared",
    { unknown: "skip", against: null, by: "" },
    async (body, options, call) =>
      api.json(`models/${model.id}/metrics?${api.query({ ...options, against: rival() })}`, {
        ...call,
        body,
        headers: TABLE,
      }),
  );
  const { choices, change } = rows;
  const rival = () =>
    choices.against === ""
      ? ""
      : ((
          others.find(({ id }) => id === choices.against) ??
          others.find(({ live }) => live) ??
          others[0]
        )?.id ?? "");
  // A chance is off by a share, whatever the target's unit.
  const size = (value) => amount(value, model.labels ? { target_unit: "%" } : model);
  const own = (scores) =>
    scores.against?.mae == null ? scores.mae : scores.against.mae + scores.against.difference;

  function verdict({ model: other, difference, lower, upper }) {
    if (!(lower > 0 || upper < 0)) return `These rows cannot tell ${model.id} from ${other}.`;
    const [least, most] = [lower, upper]
      .map(Math.abs)
      .toSorted((a, b) => a - b)
      .map(size);
    return [
      h("strong", {}, `${difference < 0 ? model.id : other} is better`),
      `, by ${least} to ${most} a row.`,
    ];
  }

  function compared(scores) {
    const { against, groups = {} } = scores;
    const error = (value) => size(isExact(scores) ? 0 : value);
    const line = ([name, each]) => [
      name,
      number(each.against?.rows ?? each.rows),
      error(own(each)),
      ...(against ? [size(each.against.mae)] : []),
      signed(each.bias, error),
    ];
    const head = [
      "",
      "Rows",
      `Error of ${model.id}`,
      ...(against ? [`Error of ${against.model}`] : []),
      `Bias of ${model.id}`,
    ];
    const alone = model.labels
      ? `right ${percent(scores.accuracy)} of the time`
      : `off by ${error(scores.mae)} on average`;
    return [
      h(
        "p",
        { class: "summary" },
        against ? verdict(against) : `On ${counted(scores.rows, "row")}, it is ${alone}.`,
      ),
      table(
        "Errors",
        head,
        [["All rows", scores], ...Object.entries(groups).slice(0, MOST_GROUPS)].map(line),
      ),
      Object.keys(groups).length > MOST_GROUPS &&
        muted(`These are the first ${MOST_GROUPS} of ${number(Object.keys(groups).length)}.`),
      muted(
        "An error is the average distance from the true value. A bias above 0 means predictions that are too high.",
      ),
      rowWarnings(model, scores.warnings, rows),
    ];
  }

  /** `versions` has the newest first. */
  return (versions) => {
    others = versions.filter((each) => each.id !== model.id && meaning(each) === meaning(model));
    const categories = model.features
      .filter(({ type }) => type === "category")
      .map(({ name }) => name);
    return card(
      `Test ${model.id} on a file`,
      muted(
        `Choose a table that has the true ${model.target}, and rows that no version was trained on.`,
      ),
      grid(
        others.length > 0 &&
          field(
            "Against",
            select([...others.map(({ id }) => id), ["", "No other version"]], rival(), (against) =>
              change({ against }),
            ),
          ),
        categories.length > 0 &&
          field(
            "For each",
            select([["", "All rows together"], ...categories], choices.by, (by) => change({ by })),
          ),
      ),
      rows.view("Choose a file to test on", compared),
    );
  };
}
