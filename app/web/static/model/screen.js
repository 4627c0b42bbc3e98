// One version of a model, in tabs. Each tab keeps its state while the version is in view.

import * as api from "../shared/api.js";
import { h } from "../shared/dom.js";
import { counted, meaning, moment } from "../shared/format.js";
import { actions, badge, button, modelLink } from "../shared/parts.js";
import { outcomeOf } from "../shared/remedies.js";
import { Task } from "../shared/task.js";
import { driftTab } from "./drift.js";
import { exportTab } from "./export.js";
import { predictTab } from "./predict.js";
import { reportTab } from "./report.js";
import { promote, versionsTab } from "./versions.js";
import { whyHeldBack } from "./warnings.js";

const TABS = new Map([
  ["", ["Report", reportTab]],
  ["predict", ["Predict", predictTab]],
  ["versions", ["Versions", versionsTab]],
  ["drift", ["Drift", driftTab]],
  ["export", ["Export", exportTab]],
]);
let current = null;

export function modelScreen(id) {
  if (current?.title !== id) current = newScreen(id);
  return current;
}

function newScreen(id) {
  const loaded = new Task();
  const promotion = new Task();
  let tab = "";
  /** By tab, its `view` and any way to `refresh` it. A bare name's go when another version is live. */
  let tabs = new Map();

  function reload() {
    tabs.get(tab)?.refresh?.();
    loaded.run(async (call) => {
      const model = await api.json(`models/${encodeURIComponent(id)}`, call);
      const known = loaded.value?.model.id === model.id ? loaded.value : null;
      const effects = known?.effects ?? (await api.json(`models/${model.id}/effects`, call));
      if (!known) tabs = new Map();
      return { model, effects };
    });
  }

  function page({ model, effects }) {
    if (!tabs.has(tab)) tabs.set(tab, TABS.get(tab)[1](model, { effects, reload }));
    const link = ([path, [text]]) =>
      h("a", { href: `#/models/${id}/${path}`, "aria-current": path === tab && "page" }, text);
    const files = model.data?.files.length === 1 ? ` of ${model.data.files[0]}` : "";
    return [
      h("h1", {}, model.id, " ", model.live ? badge("live") : badge("not live", "off")),
      h(
        "p",
        { class: "lead" },
        `Predicts ${meaning(model)}. `,
        `Trained on ${counted(model.rows, "row")}${files}, ${moment(model.created_at)}.`,
        model.note && ` Note: ${model.note}`,
      ),
      heldBack(model),
      h("nav", { class: "tabs", "aria-label": "This model" }, [...TABS].map(link)),
      h("div", { key: tab }, tabs.get(tab).view()),
    ];
  }

  function heldBack(model) {
    const [reason] = whyHeldBack(model);
    const makeLive = () => promotion.run(() => promote(model).then(reload));
    return (
      reason &&
      tab !== "versions" && [
        h(
          "div",
          { class: "note" },
          h("p", {}, reason, " Callers still get ", modelLink(model.name, "the live version"), "."),
          actions(button("Make it live", makeLive)),
        ),
        promotion.error && outcomeOf(promotion),
      ]
    );
  }

  return {
    title: id,
    open(chosen) {
      tab = TABS.has(chosen) ? chosen : "";
      reload();
    },
    view: () => [
      outcomeOf(loaded, page),
      loaded.error && h("p", {}, h("a", { href: "#/models" }, "See all the models")),
    ],
  };
}
