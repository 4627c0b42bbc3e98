// The list of names, each with its live version.

import * as api from "./shared/api.js";
import { h } from "./shared/dom.js";
import { heldOutError, meaning, moment, number } from "./shared/format.js";
import { button, card, modelLink, muted, table } from "./shared/parts.js";
import { outcomeOf } from "./shared/remedies.js";
import { Task } from "./shared/task.js";

const PAGE = 50;

export function listScreen() {
  const names = new Task();
  const extend = (known) =>
    names.run(async () => {
      const { models, total } = await api.json(`models?limit=${PAGE}&offset=${known.length}`);
      return { models: [...known, ...models], total };
    });
  const row = (model) => [
    modelLink(model.name),
    meaning(model),
    heldOutError(model),
    number(model.rows),
    moment(model.created_at),
    modelLink(`${model.name}/versions`, `Version ${model.version}`),
  ];
  const list = ({ models, total }) =>
    total === 0
      ? card(
          "No models yet",
          muted("The ones you train will be listed here."),
          h("a", { class: "button primary", href: "#/" }, "Train a model"),
        )
      : card(
          null,
          table(
            "Models",
            ["Name", "Predicts", "Average error", "Rows", "Trained", "Live"],
            models.map(row),
            "stacking",
          ),
          models.length < total &&
            button(`Show more of the ${number(total)}`, () => extend(models)),
        );
  return {
    title: "Models",
    open: () => extend([]),
    view: () => [h("h1", {}, "Models"), outcomeOf(names, list)],
  };
}
