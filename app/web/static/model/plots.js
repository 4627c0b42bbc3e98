// A model's plots, as figures.

import * as api from "../shared/api.js";
import { h } from "../shared/dom.js";
import { outcomeOf } from "../shared/remedies.js";
import { Task } from "../shared/task.js";

export const plots = (...figures) => h("div", { class: "plots" }, figures);

/** Plots are asked for as they are first drawn, and one at a time, so as not to crowd the server. */
export function plotter(model) {
  const tasks = new Map();
  let turn = Promise.resolve();
  return (kind, alt, feature = []) => {
    const path = `models/${model.id}/plots/${kind}.svg?${api.query({ feature })}`;
    if (!tasks.has(path)) {
      const [task, earlier] = [new Task(), turn];
      tasks.set(path, task);
      turn = task.run(() => earlier.then(() => api.blob(path)).then(URL.createObjectURL));
    }
    return h(
      "figure",
      { key: path, "data-of": feature.join(" ") },
      outcomeOf(tasks.get(path), (src) => h("img", { src, alt })),
    );
  };
}
