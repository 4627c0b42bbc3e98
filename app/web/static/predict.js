import * as api from "./api.js";
import { card, download, field, h, muted, number, percent, select, show, warningList } from "./dom.js";

const COVERAGE = 0.9;
const MOST_DRIVERS = 8;

export function predictCard(model) {
  const result = h("div", { class: "result", "aria-live": "polite" }, muted("Fill in what you know, and press Predict."));
  const isApart = model.exposure && model.features.every(({ name }) => name !== model.exposure);
  const inputs = [...model.features, ...(isApart ? [{ name: model.exposure, type: "number" }] : [])];
  const controls = inputs.map((feature) => control(feature, model.example[feature.name]));
  function submit(event) {
    event.preventDefault();
    const value = (input) => (input.value === "" ? null : input.type === "number" ? input.valueAsNumber : input.value);
    const x = Object.fromEntries(inputs.map(({ name }, index) => [name, value(controls[index])]));
    show(result, "Predicting…", () => withInterval(async (interval) => {
      const json = { x, ...interval, explain: true };
      return outcome(model, await api.json(`models/${model.id}/predict`, { json }), json);
    }));
  }
  return card("Predict", h("div", { class: "halves" },
    h("form", { onsubmit: submit },
      h("div", { class: "grid inputs" }, inputs.map(({ name, unit }, index) => field(labelled(name, unit), controls[index]))),
      h("div", { class: "actions" }, h("button", { class: "primary" }, "Predict"))),
    result));
}

/** Ask for a range; if the API says that this model has none, show why and go without. */
async function withInterval(ask) {
  try {
    return await ask({ interval: COVERAGE });
  } catch (error) {
    if (error.code !== "interval_unavailable") throw error;
    return [await ask({}), muted(error.message)];
  }
}

// A percentage is held as its fraction, and a number field takes no % sign.
function labelled(name, unit) {
  return unit ? `${name} (${unit === "%" ? "1 is 100%" : unit})` : name;
}

function control(feature, example) {
  if (feature.type === "category") {
    return select(null, [...feature.levels, ...(feature.has_gaps ? [["", "(not known)"]] : [])], example ?? "");
  }
  const value = feature.type === "date" ? example.slice(0, 10) : example;
  return h("input", { type: feature.type, step: feature.type === "number" && "any", value, required: !feature.has_gaps });
}

function outcome(model, answer, json) {
  const format = answer.labels ? percent : (value) => number(value, 5);
  const subject = answer.labels ? `Chance that ${model.target} is ${model.positive_label}` : `Predicted ${model.target}`;
  return [
    muted(subject),
    h("p", { class: "price" }, format(answer.predictions[0])),
    answer.lower && h("p", {}, `${100 * COVERAGE}% range: `, h("strong", {}, `${format(answer.lower[0])} to ${format(answer.upper[0])}`)),
    warningList(answer.warnings),
    drivers(model, answer.explanations[0]),
    h("h3", {}, "The same request"),
    h("pre", { class: "curl", tabindex: 0 }, curl(model, json)),
  ];
}

function drivers(model, { contributions, multipliers }) {
  const largest = Object.entries(contributions).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a)).slice(0, MOST_DRIVERS);
  const multiplies = multipliers || model.labels || model.options.target_transform === "log";
  const amount = (value) => (value < 0 ? "−" : "+") + (multiplies ? percent(Math.abs(Math.expm1(value))) : number(Math.abs(value)));
  const rows = largest.map(([name, value]) => {
    const bar = h("i", { class: value < 0 ? "down" : "up" });
    bar.style.width = `${(50 * Math.abs(value)) / (Math.abs(largest[0][1]) || 1)}%`;
    return h("li", {}, h("span", {}, name), h("span", { class: "track" }, bar), h("span", {}, amount(value)));
  });
  return [h("h3", {}, `What drove ${model.labels ? "the odds" : "it"}, against an average row`), h("ul", { class: "drivers" }, rows)];
}

function curl(model, json) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = api.hasKey() ? ' -H "Authorization: Bearer $SLOPEWISE_API_KEY"' : "";
  return `curl ${quoted(new URL(`models/${model.id}/predict`, location.href).href)}${key} -d ${quoted(JSON.stringify(json))}`;
}

export function scoreCard(model) {
  const status = h("div", { "aria-live": "polite" });
  const picker = h("input", { type: "file", onchange: score });
  function score() {
    const [file] = picker.files;
    if (!file) return;
    show(status, `Scoring ${file.name}…`, () => withInterval(async (interval) => {
      // The API tells a table's format from its bytes, so one type serves for all.
      const headers = { "Content-Type": "text/csv", Accept: "text/csv" };
      const name = `${file.name.replace(/\.[^.]*$/, "")}-predicted.csv`;
      download(await api.blob(`models/${model.id}/predict?${new URLSearchParams(interval)}`, { body: file, headers }), name);
      return h("p", {}, `Downloaded ${name}.`);
    })).then(() => { picker.value = ""; });
  }
  return card("Score a file",
    muted("Choose a table with the same columns. It comes back as CSV, with a prediction and its range on each row."),
    h("div", { class: "actions" }, h("label", { class: "button" }, "Choose a file to score", picker)), status);
}
