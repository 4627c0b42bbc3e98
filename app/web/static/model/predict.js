// A form for one prediction, with the most important columns first.

import * as api from "../shared/api.js";
import { h, reveal } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { actions, button, card, field, input, muted } from "../shared/parts.js";
import { outcomeOf } from "../shared/remedies.js";
import { Task } from "../shared/task.js";
import { answerView } from "./answer.js";
import { cellOf, controlOf, readsTwoWays } from "./fields.js";
import { fileCard, withRange } from "./pricing.js";

const FIELDS_AT_FIRST = 9;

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
    const x = Object.fromEntries(
      features.map((feature) => [feature.name, cellOf(model, feature, text(feature))]),
    );
    const blanks = features.filter((feature) => !text(feature));
    const doubts = features.filter(
      (feature) => feature.type === "number" && readsTwoWays(model, feature, text(feature)),
    );
    result.clear();
    return result.run((call) =>
      withRange(async (range) => {
        const json = {
          x,
          ...range,
          explain: true,
          ...(blanks.length > 0 && { unknown: "average" }),
        };
        return {
          json,
          blanks,
          doubts,
          answer: await api.json(`models/${model.id}/predict`, { ...call, json }),
        };
      }),
    );
  }

  function control(feature, index) {
    const type = (text) => {
      typed.set(feature.name, text);
      result.clear();
    };
    const label = feature.unit ? `${feature.name} (${feature.unit})` : feature.name;
    return field(
      label,
      controlOf(feature, typed.get(feature.name) ?? "", type, `choices-${index}`),
    );
  }

  function view() {
    const wanted = form.search.trim().toLowerCase();
    const isLong = features.length > FIELDS_AT_FIRST + 3;
    const isShown = ({ name }, rank) =>
      wanted
        ? name.toLowerCase().includes(wanted)
        : form.showsAll || !isLong || rank < FIELDS_AT_FIRST || typed.has(name);
    const onsubmit = (event) => {
      event.preventDefault();
      // Enter or a click also ends a field's change, which has then asked already.
      (result.isBusy ? result.finished : ask()).then(() => reveal(".result"));
    };
    const onchange = ({ target }) => form.hasAsked && target.type !== "search" && ask();
    return [
      card(
        "One prediction",
        h(
          "div",
          { class: "halves" },
          h(
            "form",
            { onsubmit, onchange },
            isLong &&
              field(
                "Find a column",
                input(form.search, (text) => (form.search = text), { type: "search" }),
              ),
            h(
              "div",
              { class: "grid inputs" },
              features.map((feature, rank) => isShown(feature, rank) && control(feature, rank)),
            ),
            actions(
              h("button", { class: "primary" }, "Predict"),
              isLong &&
                !form.showsAll &&
                button(
                  `Show all ${counted(features.length, "column")}`,
                  () => (form.showsAll = true),
                ),
            ),
          ),
          h(
            "div",
            { class: "result", "aria-live": "polite" },
            !(result.isBusy || result.value || result.error) &&
              muted("Fill in what you know, and press Predict. Any field may stay blank."),
            outcomeOf(result, (value) => answerView(model, value)),
          ),
        ),
      ),
      file(),
    ];
  }
  return { view };
}
