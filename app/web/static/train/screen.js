// The screen for training: the data, the settings, and a bar that stays in sight with the outcome.

import { h } from "../shared/dom.js";
import { button, card } from "../shared/parts.js";
import { refusal } from "../shared/remedies.js";
import { train, training, trainingNotice, trainingProgress } from "./job.js";
import { pairsView } from "./pairs.js";
import { order, settingsView } from "./settings.js";
import * as state from "./state.js";
import { fileView } from "./table.js";

const { choices, upload } = state;
/** A refusal is of the choices as they were, so it goes when they change. */
const afresh = (action) => (value) => {
  training.error = null;
  action(value);
};
const place = { choices, change: afresh(state.change), choose: afresh(state.choose), more: trainingOffers };

async function start() {
  if (training.stage) return;
  const { file } = upload;
  const model = await train(order);
  if (model && choices.source === "file" && upload.file === file) upload.trained = model;
}

/** Where the warnings of a model that was just trained here can be acted on. */
export function placeOfTraining(model) {
  const change = (changes) => {
    place.change(changes);
    location.hash = "#/";
  };
  return upload.trained === model.id ? { ...place, change } : {};
}

/** The remedies that only a training has. */
function* trainingOffers({ text, advice, quoted, code, feature }) {
  const { table, target, outcomes, others, features } = state.plan();
  // A message cuts a long name short.
  const isMeant = ({ name }) => name === (feature ?? quoted[0]) || (name.length > 40 && quoted[0] === `${name.slice(0, 37)}...`);
  const column = others.find(isMeant)?.name;
  if (column && /in categorical/.test(advice)) {
    const asText = code === "totals_row" ? "It is a row like the others" : /To keep it so/.test(advice) && "Keep it so";
    yield [asText || `Make ${column} a category`, { categorical: [...choices.categorical, column] }];
  }
  const canGo = column && features.length > 1 && !["column_skipped", "totals_row"].includes(code);
  if (canGo && (/^Column /.test(text) || /max_levels|categorical|na_values/.test(advice))) {
    yield [`Leave out ${column}`, { exclude: [...choices.exclude, column] }];
  }
  if (/loss: logistic/.test(advice)) yield ["Predict yes or no", { loss: "logistic" }];
  if (/loss: gamma/.test(advice)) yield ["Predict it as a cost", { loss: "gamma" }];
  if (/loss: tweedie/.test(advice)) yield ["Predict it as a cost that is often zero", { loss: "tweedie" }];
  if (/^A yes-or-no target needs/.test(text) && outcomes) yield ["Skip the other outcomes", { stray: "skip" }];
  const isText = table?.columns.some(({ name, type }) => name === target && type === "category");
  if (!isText && /^A yes-or-no target needs|outside the range of the \w+ loss/.test(text)) {
    yield [`Predict ${target ?? "y"} as a number`, { loss: "" }];
  }
  if (/target_transform: none/.test(advice)) yield ["Fit the target as it is", { target_transform: "none" }];
  if (/penalty: ridge|ridge penalty/.test(text + advice) && choices.degree) yield ["Add a ridge penalty", { penalty: "ridge" }];
  if (/ridge|shrink|terms: auto|[Ll]ower the degree|degree 1/.test(text + advice)) yield ["Use automatic curves", { degree: "" }];
  if (/solver/.test(text)) yield ["Choose the solver for me", { solver: "" }];
}

function outcome() {
  const change = (changes) => {
    place.change(changes);
    start();
  };
  const isOfFile = choices.source === "file" && (training.error?.status === 422 || training.error?.code === "file_changed");
  const choose = isOfFile && training.error.code !== "invalid_name" && place.choose;
  return [
    training.error && refusal(training.error, { ...place, change, choose, retry: start }),
    !training.stage && training.model && trainingNotice(),
    h("div", { class: "training" },
      // It is never disabled, since it would then lose the keyboard's focus.
      button("Train", start, { class: "primary", "aria-disabled": training.stage && "true" }),
      training.stage && trainingProgress()),
  ];
}

function source(value, text) {
  const onchange = () => place.change({ source: value });
  return h("label", { class: "check" }, h("input", { type: "radio", name: "source", checked: choices.source === value, onchange }), text);
}

export const trainScreen = {
  title: "Train a model",
  open: state.lookForNamesake,
  view: () => [
    h("h1", {}, "Train a model"),
    h("p", { class: "lead" }, "Give it past prices. Get a formula, how far to trust it, and a price for anything new."),
    card("1. Your data",
      h("div", { role: "radiogroup", "aria-label": "Source of the data" }, source("file", "From a file"), source("pairs", "Paste x and y")),
      h("div", { key: choices.source }, choices.source === "file" ? fileView(place) : pairsView(place.change))),
    card("2. The model", settingsView(place.change)),
    h("div", { class: "outcome" }, outcome()),
  ],
};
