// A screen is a function of its state. After each event it is called again, and the page is brought
// into line with what it gives. Elements are kept, so focus, scrolling and a click under way all last.
// Text only ever goes in as text nodes, so users' text stays text.

const PROPERTIES = new Set(["value", "checked", "selected"]);
const drawn = new WeakMap();
let draw = () => {};
let isDue = false;

export const h = (tag, attributes = {}, ...children) => ({ tag, attributes, children });

export function mount(root, view) {
  draw = () => patch(root, [view()]);
  draw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}

/** Scrolls to an element, once it has been drawn. */
export function reveal(selector) {
  redraw();
  queueMicrotask(() => document.querySelector(selector)?.scrollIntoView({ block: "nearest" }));
}

export function patch(parent, children) {
  const wanted = new Map(identified(children, ""));
  const earlier = drawn.get(parent)?.nodes ?? new Map();
  for (const [identity, node] of earlier) if (!wanted.has(identity)) node.remove();
  const nodes = new Map();
  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node =
      earlier.get(identity) ?? (child.tag ? document.createElement(child.tag) : new Text());
    if (child.tag) update(node, child);
    else if (node.data !== String(child)) node.data = child;
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    nodes.set(identity, node);
  }
  drawn.set(parent, { ...drawn.get(parent), nodes });
}

/** A child is known by its `key`, or else by its place, which one that is absent still holds. */
function* identified(children, path) {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) yield* identified(child, `${path}${index}.`);
    else if (child || child === 0)
      yield [`${path}${child.tag}:${child.attributes?.key ?? index}`, child];
  }
}

function update(element, { attributes, children }) {
  const earlier = drawn.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...earlier, ...attributes })) {
    if (name !== "key" && attributes[name] !== earlier[name]) set(element, name, attributes[name]);
  }
  drawn.set(element, { ...drawn.get(element), attributes });
  patch(element, children);
}

function set(element, name, value) {
  if (name.startsWith("on")) element[name] = value ? (event) => (value(event), redraw()) : null;
  else if (name === "style")
    element.style.cssText = value ?? ""; // The page's policy forbids the attribute.
  else if (PROPERTIES.has(name)) {
    if (element[name] !== value || element.tagName === "OPTION") element[name] = value ?? "";
  } else if (value === false || value == null) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}
