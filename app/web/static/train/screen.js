// The screen for training: the data, the settings, and a bar that stays in sight with the outcome.

import { h } from "../shared/dom.js";
import { button, card } from "../shared/parts.js";
import { refusal } from "../shared/remedies.js";
import { change, choose } from "./changes.js";
import { train, training, trainingNotice, trainingProgress } from "./job.js";
import { lookForNamesake } from "./naming.js";
import { trainingOffers } from "./offers.js";
import { order } from "./order.js";
import { pairsView } from "./pairs.js";
import { settingsView } from "./settings.js";
import { choices, upload } from "./state.js";
import { fileView } from "./table.js";

/** A refusal is of the choices as they were, so it goes when they change. */
const afresh = (action) => (value) => {
  training.error = null;
  action(value);
};
const place = { choices, change: afresh(change), choose: afresh(choose), more: trainingOffers };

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

function changeAndTrain(changes) {
  place.change(changes);
  start();
}

function outcome() {
  const { status, code } = training.error ?? {};
  const mayBeOfFile = code === "file_changed" || (status === 422 && code !== "invalid_name");
  const remedies = {
    ...place,
    change: changeAndTrain,
    choose: choices.source === "file" && mayBeOfFile && place.choose,
    retry: start,
  };
  return [
    training.error && refusal(training.error, remedies),
    !training.stage && training.model && trainingNotice(),
    h(
      "div",
      { class: "training" },
      // It is never disabled, since it would then lose the keyboard's focus.
      button("Train", start, { class: "primary", "aria-disabled": training.stage && "true" }),
      training.stage && trainingProgress(),
    ),
  ];
}

function source(value, text) {
  const onchange = () => place.change({ source: value });
  return h(
    "label",
    { class: "check" },
    h("input", { type: "radio", name: "source", checked: choices.source === value, onchange }),
    text,
  );
}

export const trainScreen = {
  title: "Train a model",
  open: lookForNamesake,
  view: () => [
    h("h1", {}, "Train a model"),
    h(
      "p",
      { class: "lead" },
      "Give it past prices. Get a formula, how far to trust it, and a price for anything new.",
    ),
    card(
      "1. Your data",
      h(
        "div",
        { role: "radiogroup", "aria-label": "Source of the data" },
        source("file", "From a file"),
        source("pairs", "Paste x and y"),
      ),
      h(
        "div",
        { key: choices.source },
        choices.source === "file" ? fileView(place) : pairsView(place.change),
      ),
    ),
    card("2. The model", settingsView(place.change)),
    h("div", { class: "outcome" }, outcome()),
  ],
};
