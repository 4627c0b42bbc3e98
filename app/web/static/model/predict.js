// A form for one prediction, with the most important columns first.

import * as api from "../shared/api.js";
import { h, reveal } from "../shared/dom.js";
import { amount, capitalised, counted, meaning, multiplies, percent, prediction, signed } from "../shared/format.js";
import { actions, bars, button, card, code, details, field, input, muted, select } from "../shared/parts.js";
import { outcomeOf, warningList } from "../shared/remedies.js";
import { Task } from "../shared/task.js";
import { COVERAGE, fileCard, reworded, withRange } from "./pricing.js";

const FIELDS_AT_FIRST = 9;
const MOST_DRIVERS = 8;
const MOST_CHOICES = 60;
const GAP = "(empty)";

export function predictTab(model, { effects: { importances } }) {
  const features = model.features.toSorted((a, b) => importances[b.name] - importances[a.name]);
  if (model.exposure && !features.some(({ name }) => name === model.exposure)) {
    features.unshift({ name: model.exposure, type: "number" });
  }
  const typed = new Map();
  const form = { search: "", showsAll: false, hasAsked: false };
  const result = new Task();
  const file = fileCard(model);

  function ask() {
    form.hasAsked = true;
    const text = ({ name }) => typed.get(name)?.trim() ?? "";
    const x = Object.fromEntries(features.map((feature) => [feature.name, cellOf(model, feature, text(feature))]));
    const blanks = features.filter((feature) => !text(feature));
    const doubts = features.filter((feature) => feature.type === "number" && readsTwoWays(model, feature, text(feature)));
    result.clear();
    return result.run((call) => withRange(async (range) => {
      const json = { x, ...range, explain: true, ...(blanks.length > 0 && { unknown: "average" }) };
      return { json, blanks, doubts, answer: await api.json(`models/${model.id}/predict`, { ...call, json }) };
    }));
  }

  function control(feature, index) {
    const type = (text) => {
      typed.set(feature.name, text);
      result.clear();
    };
    const label = feature.unit ? `${feature.name} (${feature.unit})` : feature.name;
    return field(label, controlOf(feature, typed.get(feature.name) ?? "", type, `choices-${index}`));
  }

  function view() {
    const wanted = form.search.trim().toLowerCase();
    const isLong = features.length > FIELDS_AT_FIRST + 3;
    const isShown = ({ name }, rank) => (wanted ? name.toLowerCase().includes(wanted)
      : form.showsAll || !isLong || rank < FIELDS_AT_FIRST || typed.has(name));
    const onsubmit = (event) => {
      event.preventDefault();
      ask().then(() => reveal(".result"));
    };
    const onchange = ({ target }) => form.hasAsked && target.type !== "search" && ask();
    return [
      card("One prediction", h("div", { class: "halves" },
        h("form", { onsubmit, onchange },
          isLong && field("Find a column", input(form.search, (text) => (form.search = text), { type: "search" })),
          h("div", { class: "grid inputs" }, features.map((feature, rank) => isShown(feature, rank) && control(feature, rank))),
          actions(h("button", { class: "primary" }, "Predict"),
            isLong && !form.showsAll && button(`Show all ${counted(features.length, "column")}`, () => (form.showsAll = true)))),
        h("div", { class: "result", "aria-live": "polite" },
          !(result.isBusy || result.value || result.error) && muted("Fill in what you know, and press Predict. Any field may stay blank."),
          outcomeOf(result, (value) => outcome(model, value))))),
      file(),
    ];
  }
  return { view };
}

function controlOf(feature, value, onValue, list) {
  const { type, levels = [], unit, has_gaps: hasGaps } = feature;
  const gap = hasGaps ? [GAP] : [];
  if (type === "date") {
    const hasTimes = `${feature.min}${feature.max}`.includes("T");
    return input(value, onValue, { type: hasTimes ? "datetime-local" : "date" });
  }
  if (type === "category" && levels.length <= MOST_CHOICES) return select([["", "Not known"], ...levels, ...gap], value, onValue);
  const matching = levels.values().filter((level) => level.toLowerCase().includes(value.toLowerCase())).take(MOST_CHOICES);
  const bare = (end) => String(Number((unit === "%" ? 100 * end : end).toPrecision(6)));
  const placeholder = type === "category" ? "Not known" : "min" in feature ? `${bare(feature.min)} to ${bare(feature.max)}` : "1";
  return [
    input(value, onValue, { placeholder, list: (hasGaps || type === "category") && list }),
    h("datalist", { id: list }, [...matching, ...gap].map((choice) => h("option", { key: choice, value: choice }))),
  ];
}

/** What the API gets for a field. */
function cellOf(model, feature, text) {
  const { name, type, unit, max, has_gaps: hasGaps } = feature;
  if (text === GAP) return null;
  if (!text && type === "date") return max;
  // Where training had gaps, a gap means something, such as no garage. That is not the same as unknown.
  if (!text && hasGaps) return type === "category" ? "(not known)" : model.example[name];
  if (!text) return null;
  if (type !== "number") return text;
  if (readsTwoWays(model, feature, text)) return likelierReading(feature, text);
  if (unit === "%") return /\d$/.test(text) ? `${text}%` : text;
  return String(Number(text)) === text ? Number(text) : text;
}

/** As 1,500 does; and 1.500, for a column that had decimal commas. */
const readsTwoWays = (model, { name }, text) =>
  /^-?[1-9]\d{0,2}[.,]\d{3}$/.test(text) && (text.includes(",") || model.spelling?.[name] === "decimal comma");

/** The two are a thousand times apart, so the training range nearly always tells. If not, it is as the page writes numbers. */
function likelierReading({ unit, min = -Infinity, max = Infinity }, text) {
  const thousands = Number(text.replace(/[.,]/, "")) / (unit === "%" ? 100 : 1);
  const [usual, other] = text.includes(",") ? [thousands, thousands / 1000] : [thousands / 1000, thousands];
  const distance = (value) => Math.abs(Math.log(Math.abs(Math.min(Math.max(value, min), max) / value)));
  return distance(other) < distance(usual) ? other : usual;
}

function outcome(model, { answer, json, blanks, doubts }) {
  const blankNames = blanks.map(({ name }) => name);
  const show = ([value]) => prediction(value, model);
  const warnings = answer.warnings.filter(({ feature }) => !blankNames.includes(feature));
  const averaged = blanks.filter(({ name, type }) => type !== "date" && name !== model.exposure);
  return [
    muted(capitalised(meaning(model) === model.target ? `predicted ${model.target}` : meaning(model))),
    h("p", { class: "price" }, show(answer.predictions)),
    answer.lower && h("p", {}, `${percent(COVERAGE)} range${model.labels ? " of that chance" : ""}: `,
      h("strong", {}, `${show(answer.lower)} to ${show(answer.upper)}`)),
    averaged.length > 0 && muted(averaged.length > 3 ? counted(averaged.length, "blank column") : averaged.map(({ name }) => name).join(", "),
      `: taken as average.${answer.lower ? " The range does not allow for not knowing them." : ""}`),
    blanks.filter(({ type }) => type === "date").map(({ name, max }) => muted(`${name}: taken as the latest in training, ${max}.`)),
    blankNames.includes(model.exposure) && muted(`${model.exposure}: taken as 1.`),
    doubts.map(({ name, unit }) => muted(`${name}: read as ${unit === "%" ? Number((100 * json.x[name]).toPrecision(12)) : json.x[name]}.`)),
    warningList(warnings.map((warning) => reworded(warning, model))),
    drivers(model, Object.entries(answer.explanations[0].contributions).filter(([name]) => ![...blankNames, model.exposure].includes(name))),
    details("The same request, for a program", false, code("The request", curl(model, json))),
  ];
}

function drivers(model, contributions) {
  const largest = contributions.toSorted(([, a], [, b]) => Math.abs(b) - Math.abs(a)).slice(0, MOST_DRIVERS);
  const text = (size) => (multiplies(model) ? signed(Math.expm1(size), (share) => percent(Number(share.toFixed(3))))
    : signed(size, (value) => amount(value, model)));
  return largest.length > 0 && [
    h("h3", {}, `What drove ${model.labels ? "the odds" : "it"}, against an average row`),
    bars(largest.map(([name, size]) => ({ name, size, text: text(size) })), { areSigned: true }),
  ];
}

function curl(model, json) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = api.hasKey() ? ' -H "Authorization: Bearer $SLOPEWISE_API_KEY"' : "";
  return `curl ${quoted(new URL(`models/${model.id}/predict`, location.href).href)}${key} -d ${quoted(JSON.stringify(json))}`;
}
