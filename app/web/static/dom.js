// Building blocks of the pages. Text only ever goes in as text nodes, so users' text stays text.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);
export const field = (label, control) => h("label", {}, h("span", {}, label), control);
export const muted = (...children) => h("p", { class: "muted" }, children);
export const problem = (error) => h("p", { class: "problem", role: "alert" }, error.message);
export const busy = (text) => h("p", { class: "busy", role: "status" }, text);
export const modelLink = (id, text = id) => h("a", { href: `#/models/${id}` }, text);
export const liveBadge = () => h("span", { class: "badge" }, "live");

export function select(name, options, chosen) {
  const entries = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { name }, entries.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

export function table(label, head, rows) {
  const cells = ([first, ...rest]) => [h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell))];
  return h("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label },
    h("table", {},
      h("thead", {}, h("tr", {}, head.map((name) => h("th", { scope: "col" }, name)))),
      h("tbody", {}, rows.map((row) => h("tr", {}, cells(row))))));
}

export function warningList(warnings) {
  return warnings.length > 0 && h("ul", { class: "warnings" }, warnings.map(({ message }) => h("li", {}, message)));
}

export function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return value.toExponential(digits - 2);
  const rounding = size >= 10 ** (digits - 1) ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", rounding);
}

export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

/** Show that work is going on, and then its result or its error. */
export async function show(place, waiting, work) {
  const turn = (place.turn = Symbol());
  fill(place, busy(waiting));
  const content = await work().catch(problem);
  if (place.turn === turn) fill(place, content);
}

export function download(blob, name) {
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
