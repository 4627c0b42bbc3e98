// The small parts that every screen is made of.

import { h } from "./dom.js";

export const card = (title, ...children) =>
  h("section", { class: "card" }, title && h("h2", {}, title), children);
export const grid = (...children) => h("div", { class: "grid" }, children);
export const actions = (...children) => h("div", { class: "actions" }, children);
export const muted = (...children) => h("p", { class: "muted" }, children);
export const badge = (text, style = "") => h("span", { class: `badge ${style}` }, text);
export const modelLink = (id, text = id) => h("a", { href: `#/models/${id}` }, text);
export const field = (label, control) => h("label", { key: label }, h("span", {}, label), control);
export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);
export const details = (title, open, ...children) =>
  h("details", { open }, h("summary", {}, title), children);
export const code = (label, text) =>
  h("pre", { tabindex: 0, role: "region", "aria-label": label }, text);

export function input(value, onValue, attributes) {
  const oninput = ({ target }) => onValue(target.value);
  return h("input", { autocomplete: "off", ...attributes, value, oninput });
}

/** For a value that counts only once it is whole: on Enter, or when the focus leaves. */
export function wholeInput(value, onValue, attributes) {
  const onchange = ({ target }) => onValue(target.value.trim());
  return h("input", { autocomplete: "off", ...attributes, value, onchange });
}

export function checkbox(label, checked, onValue, attributes) {
  const onchange = ({ target }) => onValue(target.checked);
  return h(
    "label",
    { class: "check" },
    h("input", { type: "checkbox", checked, onchange, ...attributes }),
    label,
  );
}

/** Each option is a value, or a value and its text. */
export function select(options, chosen, onValue, attributes) {
  const entries = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    { ...attributes, onchange: ({ target }) => onValue(target.value) },
    entries.map(([value, text]) =>
      h("option", { key: value, value, selected: value === chosen }, text),
    ),
  );
}

/** With the style `stacking`, a narrow screen shows each row as a block. */
export function table(label, head, rows, style = "") {
  const cell = (content, index) =>
    h(index ? "td" : "th", { scope: !index && "row", "data-name": head[index] }, content);
  return h(
    "div",
    { class: `scroll ${style}`, tabindex: 0, role: "region", "aria-label": label },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          head.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) => h("tr", {}, row.map(cell))),
      ),
    ),
  );
}

/** Each has a `name`, a `text` and a `size`. Sizes with a sign go both ways from the middle. */
export function bars(
  rows,
  { areSigned = false, longest = Math.max(...rows.map(({ size }) => Math.abs(size))) } = {},
) {
  const width = (size) => `width: ${((areSigned ? 50 : 100) * Math.abs(size)) / (longest || 1)}%`;
  return h(
    "ul",
    { class: areSigned ? "bars signed" : "bars" },
    rows.map(({ name, size, text }) =>
      h(
        "li",
        {},
        h("span", {}, name),
        h(
          "span",
          { class: "track" },
          h("i", { class: size < 0 ? "down" : "up", style: width(size) }),
        ),
        h("span", {}, text),
      ),
    ),
  );
}

/** `share` is how much is done, if that is known. */
export function progress(text, share = null) {
  return h(
    "span",
    { class: "progress", role: "status" },
    h("span", {}, share === null ? `${text}…` : `${text}: ${Math.floor(100 * share)}%`),
    h("progress", {
      key: share === null,
      "aria-hidden": "true",
      ...(share !== null && { value: share }),
    }),
  );
}
