import * as api from "./api.js";
import { card, h, liveBadge, modelLink, muted, number, percent, show, table } from "./dom.js";

const PAGE = 20;

export async function listPage() {
  const first = await api.json(`models?limit=${PAGE}`);
  const empty = card("No models yet", muted("The ones you train will be listed here, with their versions."),
    h("a", { class: "button primary", href: "#/" }, "Train a model"));
  return [h("h1", {}, "Models"), first.total ? names(first, 0) : empty];
}

function names({ models, total }, offset) {
  const rest = h("div");
  const next = offset + PAGE;
  const more = () => show(rest, "Loading…", async () => names(await api.json(`models?limit=${PAGE}&offset=${next}`), next));
  if (next < total) rest.append(h("button", { onclick: more }, `Show more of the ${total}`));
  return [models.map((model) => card(modelLink(model.name), muted(`Predicts ${model.target}`), versions(model.name))), rest];
}

/** A name's versions side by side, each with a button that makes it live. */
export function versions(name, afterPromotion) {
  const place = h("div");
  const load = (first = async () => {}) => show(place, "Loading versions…", async () => {
    await first();
    const all = (await api.json(`models/${name}/versions`)).versions;
    const live = all.find((each) => each.live)?.version;
    const promote = ({ version }) => load(async () => {
      await api.request(`models/${name}/live`, { method: "PUT", json: { version } });
      afterPromotion?.();
    });
    const state = (each) => each.live ? liveBadge()
      : h("button", { class: "small", onclick: () => promote(each) }, each.version < live ? "Roll back" : "Promote");
    return table(`Versions of ${name}`,
      ["Version", "State", "Held-out error", "R²", "Rows", "Features", "Degree", "Penalty", "Warnings", "Trained"],
      all.toReversed().map((each) => [
        modelLink(each.id), state(each), heldOutError(each.validation), number(each.validation?.r2, 3),
        number(each.rows), each.features.length, each.options.degree, each.options.penalty, each.warnings.length,
        new Date(each.created_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }),
      ]));
  });
  load();
  return place;
}

function heldOutError(scores) {
  if (!scores) return "–";
  return "accuracy" in scores ? `${percent(1 - scores.accuracy)} wrong` : `± ${number(scores.mae)}`;
}
