// Shows a refusal or a warning, with each of its remedies as a control.

import { isPassing } from "./api.js";
import { h } from "./dom.js";
import { filePicker } from "./files.js";
import { understand } from "./messages.js";
import { actions, button, details, progress, select, wholeInput } from "./parts.js";
import { asPattern, DATE_ORDERS, DECIMALS, ENCODINGS } from "./reading.js";

const SHOWN_AT_FIRST = 3;
const COMMON_ENCODINGS = 4;

/**
 * A `place` is where a message is shown. It may have the `choices` that led to it and a way to
 * `change` them, `more` offers of its own, a way to `choose` another file, and one to `retry`.
 */
export function refusal(error, place = {}) {
  const message = { ...understand(error.message), code: error.code };
  const mayRetry = place.retry && (isPassing(error) || error.code === "needs_key");
  return h(
    "div",
    { class: "note problem" },
    h("p", { role: "alert" }, message.text),
    actions(
      remedies(message, place),
      mayRetry && button(error.code === "needs_key" ? "Enter a key" : "Try again", place.retry),
      !mayRetry && place.choose && filePicker("Choose the file again", place.choose),
    ),
  );
}

export function warningList(warnings, place = {}) {
  const shown = warnings.map((warning) => {
    const message = { ...warning, ...understand(warning.message) };
    return h("div", { class: "note" }, h("p", {}, message.text), actions(remedies(message, place)));
  });
  const rest = shown.slice(SHOWN_AT_FIRST);
  return [
    shown.slice(0, SHOWN_AT_FIRST),
    rest.length > 0 && details(`${rest.length} more`, false, rest),
  ];
}

/** A task's progress, its refusal or its value. */
export function outcomeOf(task, view, place = {}) {
  const isSending = task.sent !== null && task.sent < 1;
  return [
    task.isBusy &&
      !task.value &&
      (isSending ? progress("Sending", task.sent) : progress("Working")),
    task.error && refusal(task.error, { retry: () => task.again(), ...place }),
    task.value && view(task.value),
  ];
}

function remedies(message, { choices = {}, change, more = () => [] }) {
  const applies = (changes) =>
    Object.entries(changes).every(([name, value]) => name in choices && choices[name] !== value);
  const offered = [...offers(message, choices), ...more(message)].filter(([, changes]) =>
    applies(changes),
  );
  const { code, advice } = message;
  return [
    offered.map(([text, changes]) => button(text, () => change(changes))),
    code === "bad_encoding" &&
      "encoding" in choices &&
      select(
        [["", "Another encoding…"], ...ENCODINGS.slice(COMMON_ENCODINGS)],
        "",
        (encoding) => change({ encoding }),
        { "aria-label": "Another encoding" },
      ),
    /date_format/.test(advice) &&
      !/%|day_first/.test(advice) &&
      "date_format" in choices &&
      wholeInput("", (date_format) => change({ date_format }), {
        "aria-label": "Pattern of these dates",
        placeholder: "Their pattern, such as DD.MM.YY",
      }),
  ];
}

/** Each is a button's text, and the change that it makes. */
function* offers({ code, text, advice, quoted }, choices) {
  if (/set stray to skip/.test(advice)) {
    yield [
      ["totals_row", "unreadable_table"].includes(code) ? "Skip these rows" : "Skip such cells",
      { stray: "skip" },
    ];
  }
  if (/set unknown to (average or )?skip/.test(advice))
    yield ["Skip these rows", { unknown: "skip" }];
  if (/na_values/.test(advice) && code !== "column_skipped" && choices.na_values) {
    const cells =
      code === "wild_value"
        ? / is (.*?) in [\d,]+ rows?, far/.exec(text)?.[1].split(" or ")
        : [cellOf(text, quoted)];
    if (cells?.every((cell) => cell && !cell.endsWith("..."))) {
      yield [
        `Take '${cells.join("' and '")}' as missing everywhere`,
        { na_values: [...choices.na_values, ...cells] },
      ];
    }
  }
  if (code === "bad_encoding") {
    yield* ENCODINGS.slice(0, COMMON_ENCODINGS).map(([encoding, name]) => [
      `Read it as ${name}`,
      { encoding },
    ]);
  }
  if (/set decimal/.test(advice)) yield* DECIMALS.map(([decimal, name]) => [name, { decimal }]);
  if (/set day_first/.test(advice))
    yield* DATE_ORDERS.map(([order, name]) => [name, { day_first: order }]);
  for (const pattern of (advice.match(/%[a-zA-Z]([/.-]?%[a-zA-Z])*/g) ?? []).map(asPattern)) {
    yield [`Read dates as ${pattern}`, { date_format: pattern }];
  }
  if (/the option sheet/.test(advice))
    yield* quoted.map((sheet) => [`Use the sheet ${sheet}`, { sheet }]);
  if (/^There is no sheet/.test(text)) yield ["Find the sheet", { sheet: "" }];
  if (/^The date pattern/.test(text)) yield ["Use no pattern", { date_format: "" }];
}

/** The cell that a message is about. It comes after the name of any column. */
function cellOf(text, quoted) {
  return quoted.find(
    (cell, index) =>
      text.includes(` is '${cell}'`) || (index && text.includes(`such as '${cell}'`)),
  );
}
