import * as api from "./api.js";
import { card, field, fill, h, muted, problem, select, show } from "./dom.js";

const PREVIEW_BYTES = 1 << 20;
const FOR_FILES = { degree: "auto", penalty: "ridge", target_transform: "auto" };
const FOR_PAIRS = { degree: "1", penalty: "none", target_transform: "none" };
const READING = ["decimal", "day_first", "encoding", "sheet"];

export function trainPage() {
  let file = null;
  const status = h("div", { "aria-live": "polite" });
  const chosen = h("div", { "aria-live": "polite" });
  const picker = h("input", { type: "file", name: "file", onchange: () => picker.files[0] && choose(picker.files[0]) });
  const drop = h("div", {
    class: "drop",
    ondragover: (event) => { event.preventDefault(); drop.classList.add("over"); },
    ondragleave: () => drop.classList.remove("over"),
    ondrop: (event) => {
      event.preventDefault();
      drop.classList.remove("over");
      if (event.dataTransfer.files[0]) choose(event.dataTransfer.files[0]);
    },
  },
    h("strong", {}, "Drop a spreadsheet here"),
    muted("CSV, Excel, Parquet, Arrow or JSON Lines, just as it was saved"),
    h("div", { class: "actions" },
      h("label", { class: "button" }, "Choose a file", picker),
      h("button", { type: "button", onclick: useExample }, "Use the example")));
  const fromFile = h("div", {}, drop, chosen);
  const fromPairs = h("div", { class: "grid", hidden: true },
    field("x: what you know, one value a line", h("textarea", { name: "x", rows: 7, placeholder: "80\n100\n120" })),
    field("y: what to predict", h("textarea", { name: "y", rows: 7, placeholder: "120000\n150000\n180000" })));
  const button = h("button", { class: "primary" }, "Train");
  const form = h("form", { onsubmit: submit, onchange: changed },
    card("1. Your data",
      h("div", { class: "tabs", role: "radiogroup", "aria-label": "Source of the data" },
        source("file", "From a file"), source("pairs", "Paste x and y")),
      fromFile, fromPairs),
    card("2. The model", settings(), h("div", { class: "actions" }, button), status));
  const control = (name) => form.elements.namedItem(name);

  function changed({ target }) {
    if (READING.includes(target.name) && file) choose(file);
    if (target.name !== "source" && target.name !== "loss") return;
    const pasting = control("source").value === "pairs";
    [fromFile.hidden, fromPairs.hidden] = [pasting, !pasting];
    const defaults = { ...(pasting ? FOR_PAIRS : FOR_FILES) };
    if (["logistic", "poisson", "gamma", "tweedie"].includes(control("loss").value)) defaults.target_transform = "none";
    if (control("loss").value === "quantile") defaults.penalty = "none";
    for (const [name, value] of Object.entries(defaults)) control(name).value = value;
  }

  async function useExample() {
    await api.blob("static/houses.csv").then((blob) => choose(new File([blob], "houses.csv")), (error) => fill(chosen, problem(error)));
  }

  function choose(picked) {
    if (picked !== file) control("name").value = picked.name.replace(/\..*/, "").replace(/[^\w.-]+/g, "-").replace(/^[\W_]+/, "").slice(0, 64) || "model";
    const earlier = picked === file && control("target")?.value;
    file = picked;
    return show(chosen, `Reading ${file.name}…`, async () => {
      const { columns } = await api.json("tables/columns", { body: formOf(await preview(file), READING) });
      const names = columns.map((column) => column.name);
      const likely = earlier || (columns.findLast((column) => column.type === "number")?.name ?? names.at(-1));
      return [
        h("div", { class: "grid" }, field(`Column of ${file.name} to predict`, select("target", names, likely))),
        h("details", {}, h("summary", {}, "Leave columns out"),
          h("div", { class: "checks" }, names.map((name) => h("label", {}, h("input", { type: "checkbox", name: "exclude", value: name }), name)))),
      ];
    });
  }

  function formOf(table, names) {
    const body = new FormData();
    for (const [name, value] of new FormData(form)) if (names.includes(name)) body.append(name, value);
    body.append("file", table, "table");
    return body;
  }

  function order() {
    const names = ["name", "solver", "loss", ...Object.keys(FOR_FILES)];
    if (control("source").value === "file") {
      if (!control("target")) throw new Error("Choose a file first, or use the example.");
      return ["models/from-file", { body: formOf(file, [...names, "target", "exclude", ...READING]) }];
    }
    const json = Object.fromEntries(names.map((name) => [name, control(name).value]));
    json.degree = Number(json.degree) || json.degree;
    if (control("decimal").value) json.decimal = control("decimal").value;
    if (control("day_first").value) json.day_first = control("day_first").value === "true";
    return ["models", { json: { ...json, x: cells(control("x").value), y: cells(control("y").value) } }];
  }

  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      const id = await runJob(...order(), status);
      if (form.isConnected) location.hash = `#/models/${id}`;
    } catch (error) {
      fill(status, problem(error));
    }
    button.disabled = false;
  }

  return [
    h("h1", {}, "Train a model"),
    h("p", { class: "lead" }, "Give it past prices. Get a formula, how far to trust it, and a price for anything new."),
    form,
  ];
}

const source = (value, text) => h("label", {}, h("input", { type: "radio", name: "source", value, checked: value === "file" }), text);

function settings() {
  const auto = ["auto", "Choose for me"];
  const asWritten = ["", "As the file shows"];
  return [
    h("div", { class: "grid" },
      field("Name", h("input", { name: "name", value: "model", required: true, autocomplete: "off" })),
      field("Predicts", select("loss", [["squared", "A number"], ["huber", "A number, resisting outliers"], ["quantile", "The median"], ["logistic", "Yes or no"], ["poisson", "A count"], ["gamma", "A cost"], ["tweedie", "A cost that is often zero"]])),
      field("Degree", select("degree", [auto, ["1", "1: straight"], "2", "3", "4", "5", "6"], FOR_FILES.degree)),
      field("Solver", select("solver", [auto, ["closed_form", "Closed form"], ["gradient_descent", "Gradient descent"], ["coordinate_descent", "Coordinate descent"], ["newton", "Newton"]]))),
    h("details", {}, h("summary", {}, "More settings"),
      h("div", { class: "grid" },
        field("Penalty", select("penalty", [["none", "None"], ["ridge", "Ridge"], ["lasso", "Lasso"], ["elastic_net", "Elastic net"]], FOR_FILES.penalty)),
        field("Target transform", select("target_transform", [auto, ["none", "None"], ["log", "Logarithm"]])),
        field("Decimal", select("decimal", [asWritten, [".", "Point: 1,234.5"], [",", "Comma: 1.234,5"]])),
        field("Day first", select("day_first", [asWritten, ["true", "Yes: 31/01/2024"], ["false", "No: 01/31/2024"]])),
        field("Encoding", h("input", { name: "encoding", placeholder: "utf-8" })),
        field("Sheet", h("input", { name: "sheet", placeholder: "The first" })))),
  ];
}

/** Values one to a line, or on one line. What each one means is for the API to say. */
function cells(text) {
  const list = text.trim().replace(/^\[|\]$/g, "").trim();
  const separator = [/[\t;]/, /,\s+/, /\s+/, /,/].find((pattern) => pattern.test(list));
  return list.includes("\n") ? list.split(/,?[ \r]*\n/) : list.split(separator ?? "\n");
}

/** The names are at the top, so a large text file need not be sent twice. */
async function preview(file) {
  if (file.size <= PREVIEW_BYTES || !/\.(csv|tsv|txt|jsonl|ndjson)$/i.test(file.name)) return file;
  const head = new Uint8Array(await file.slice(0, PREVIEW_BYTES).arrayBuffer());
  let [quoted, end] = [false, 0];
  head.forEach((byte, index) => {
    if (byte === 34) quoted = !quoted;
    else if (byte === 10 && !quoted) end = index + 1;
  });
  return end && !head.includes(0) ? file.slice(0, end) : file;
}

async function runJob(path, options, status) {
  let job = null;
  const upload = new AbortController();
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const text = h("span", {}, "Sending…");
  // If it has just finished there is nothing to cancel, and the next poll shows how it ended.
  const cancel = () => (job ? api.request(`jobs/${job.id}`, { method: "DELETE" }).catch(() => {}) : upload.abort());
  fill(status, h("div", { class: "job" }, bar, text, h("button", { type: "button", onclick: cancel }, "Cancel")));
  job = await api.json(path, { ...options, headers: { Prefer: "respond-async" }, signal: upload.signal });
  while (job.state === "queued" || job.state === "running") {
    bar.value = job.progress;
    text.textContent = job.state === "queued" ? "Waiting…" : `Training: ${Math.round(100 * job.progress)}%`;
    await new Promise((resolve) => setTimeout(resolve, 250));
    job = await api.json(`jobs/${job.id}`);
  }
  if (job.state === "succeeded") return job.model;
  throw job.error ? api.failure(job.error) : new Error("Cancelled. Nothing was stored.");
}
