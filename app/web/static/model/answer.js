// One prediction, with its range, what was assumed for it, and what drove it.

import * as api from "../shared/api.js";
import { h } from "../shared/dom.js";
import {
  amount,
  capitalised,
  counted,
  meaning,
  multiplies,
  percent,
  prediction,
  signed,
} from "../shared/format.js";
import { bars, code, details, muted } from "../shared/parts.js";
import { COVERAGE } from "./pricing.js";
import { rowWarnings } from "./warnings.js";

const MOST_DRIVERS = 8;

export function answerView(model, { answer, json, blanks, doubts }) {
  const blankNames = blanks.map(({ name }) => name);
  const show = ([value]) => prediction(value, model);
  const warnings = answer.warnings.filter(({ feature }) => !blankNames.includes(feature));
  const isGiven = ([name]) => name !== model.exposure && !blankNames.includes(name);
  const subject = meaning(model) === model.target ? `predicted ${model.target}` : meaning(model);
  const range = answer.lower && h("strong", {}, `${show(answer.lower)} to ${show(answer.upper)}`);
  return [
    muted(capitalised(subject)),
    h("p", { class: "price" }, show(answer.predictions)),
    range &&
      h("p", {}, `${percent(COVERAGE)} range${model.labels ? " of that chance" : ""}: `, range),
    [...standIns(model, blanks, range), ...doubts.map((feature) => reading(feature, json.x))].map(
      (text) => muted(text),
    ),
    rowWarnings(model, warnings),
    drivers(model, Object.entries(answer.explanations[0].contributions).filter(isGiven)),
    details("The same request, for a program", false, code("The request", curl(model, json))),
  ];
}

function* standIns(model, blanks, hasRange) {
  const averaged = [];
  for (const { name, type, max } of blanks) {
    if (name === model.exposure) yield `${name}: taken as 1.`;
    else if (type === "date") yield `${name}: taken as the latest in training, ${max}.`;
    else averaged.push(name);
  }
  const which =
    averaged.length > 3 ? counted(averaged.length, "blank column") : averaged.join(", ");
  const caveat = hasRange ? " The range does not allow for not knowing them." : "";
  if (which) yield `${which}: taken as average.${caveat}`;
}

function reading({ name, unit }, x) {
  return `${name}: read as ${unit === "%" ? percent(x[name], 12) : x[name]}.`;
}

function drivers(model, contributions) {
  const largest = contributions
    .toSorted(([, a], [, b]) => Math.abs(b) - Math.abs(a))
    .slice(0, MOST_DRIVERS);
  const text = (size) =>
    multiplies(model)
      ? signed(Math.expm1(size), (share) => percent(Number(share.toFixed(3))))
      : signed(size, (value) => amount(value, model));
  return (
    largest.length > 0 && [
      h("h3", {}, `What drove ${model.labels ? "the odds" : "it"}, against an average row`),
      bars(
        largest.map(([name, size]) => ({ name, size, text: text(size) })),
        { areSigned: true },
      ),
    ]
  );
}

function curl(model, json) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = api.hasKey() ? ' -H "Authorization: Bearer $SLOPEWISE_API_KEY"' : "";
  return `curl ${quoted(new URL(`models/${model.id}/predict`, location.href).href)}${key} -d ${quoted(JSON.stringify(json))}`;
}
