import * as api from "./api.js";
import { card, h, liveBadge, modelLink, muted, number, percent, show, table } from "./dom.js";

const PAGE = 20;
const VERSIONS = 100;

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
  let wanted = VERSIONS;
  const load = (first = async () => {}) => show(place, "Loading versions…", async () => {
    await first();
    const { all, total } = await newest(name, wanted);
    const live = (all.find((each) => each.live) ?? await api.json(`models/${name}`)).version;
    const more = () => load(async () => { wanted += VERSIONS; });
    const promote = ({ version }) => load(async () => {
      await api.request(`models/${name}/live`, { method: "PUT", json: { version } });
      afterPromotion?.();
    });
    const state = (each) => each.live ? liveBadge()
      : h("button", { class: "small", onclick: () => promote(each) }, each.version < live ? "Roll back" : "Promote");
    return [table(`Versions of ${name}`,
      ["Version", "State", "Held-out error", "R²", "Rows", "Features", "Degree", "Penalty", "Warnings", "Trained"],
      all.toReversed().map((each) => [
        modelLink(each.id), state(each), heldOutError(each.validation), number(each.validation?.r2, 3),
        number(each.rows), each.features.length, each.options.terms ? "" : each.options.degree, each.options.penalty, each.warnings.length,
        new Date(each.created_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }),
      ])), all.length < total ? h("button", { onclick: more }, `Show more of the ${total}`) : []];
  });
  load();
  return place;
}

/** The last `count` versions, oldest first. */
async function newest(name, count) {
  const page = (offset) => api.json(`models/${name}/versions?limit=${VERSIONS}&offset=${offset}`);
  const { versions: oldest, total } = await page(0);
  if (total <= VERSIONS) return { all: oldest, total };
  const all = [];
  for (let offset = Math.max(total - count, 0); offset < total; offset += VERSIONS) all.push(...(await page(offset)).versions);
  return { all, total };
}

function heldOutError(scores) {
  if (!scores) return "–";
  return "accuracy" in scores ? `${percent(1 - scores.accuracy)} wrong` : `± ${number(scores.mae)}`;
}
