import * as api from "./api.js";
import { card, download, fill, h, liveBadge, muted, number, percent, problem, show, table, warningList } from "./dom.js";
import { versions } from "./list.js";
import { predictCard, scoreCard } from "./predict.js";

const MOST_COEFFICIENTS = 500;
const PLOTS = {
  fit: "The fit, against the training rows",
  residuals: "The errors on the training rows",
  importance: "The features, by how much each moves the prediction",
  effect: "The effect of the most important feature",
  coefficients: "The effect of each term, on one scale",
  loss: "The loss, by iteration or by candidate",
};

export async function modelPage(id, reload) {
  const model = await api.json(`models/${encodeURIComponent(id)}`);
  const metrics = await api.json(`models/${model.id}/metrics`);
  const { terms, degree, loss, penalty, solver, target_transform: transform } = model.options;
  const recipe = [terms === "auto" ? "automatic terms" : terms ? "named terms" : `degree ${degree}`, loss !== "squared" && `${loss} loss`, transform === "log" && "log target", penalty !== "none" && penalty, solver];
  const plots = Object.entries(PLOTS).filter(([kind]) => kind !== "coefficients" || metrics.coefficients.length > 1);
  return [
    h("h1", {}, model.id, " ", model.live ? liveBadge() : h("span", { class: "badge off" }, "not live")),
    h("p", { class: "lead" }, `Predicts ${model.target}${model.target_unit && model.target_unit !== "%" ? ` in ${model.target_unit}` : ""} · `, recipe.filter(Boolean).join(", ").replaceAll("_", " ")),
    headline(metrics),
    warnings(model.warnings),
    predictCard(model),
    card("Equation", h("pre", { class: "equation", tabindex: 0 }, model.equation)),
    card("Plots", h("div", { class: "plots" }, plots.map(([kind, text]) => plot(model, kind, text)))),
    card("Coefficients", coefficients(metrics.coefficients)),
    scoreCard(model),
    card("Versions", versions(model.name, reload), exportButton(model)),
  ];
}

function headline({ train, validation }) {
  const scores = validation ?? train;
  const rows = validation ? "held-out rows" : "training rows";
  const figures = "accuracy" in scores
    ? [[percent(scores.accuracy), `right on ${rows}`], [number(scores.roc_auc, 3), "area under the ROC curve"]]
    : [[`± ${number(scores.mae)}`, `typical error on ${rows}`], [percent(scores.r2), "of the variation explained"]];
  figures.push([number(train.rows), "rows learnt from"]);
  return h("div", { class: "figures" }, figures.map(([value, text]) => h("p", {}, h("strong", {}, value), text)));
}

function warnings(all) {
  const rest = all.slice(3);
  return [warningList(all.slice(0, 3)), rest.length > 0 && h("details", { class: "rest" }, h("summary", {}, `${rest.length} more`), warningList(rest))];
}

function plot(model, kind, text) {
  const place = h("figure");
  show(place, "Drawing…", async () => {
    const src = URL.createObjectURL(await api.blob(`models/${model.id}/plots/${kind}.svg`));
    return h("img", { src, alt: text, onload: () => URL.revokeObjectURL(src) });
  });
  return place;
}

function coefficients(all) {
  const rows = all.slice(0, MOST_COEFFICIENTS);
  return [coefficientTable(rows), rows.length < all.length && muted(`The first ${rows.length} of ${number(all.length)}. The API's metrics have them all.`)];
}

function coefficientTable(rows) {
  if (rows.every((row) => row.std_error === null)) {
    return [
      table("Coefficients", ["Term", "Estimate"], rows.map((row) => [row.term, number(row.estimate, 6)])),
      muted("Standard errors are given only for a fit with no penalty, and not for the median or one that resists outliers."),
    ];
  }
  return table("Coefficients", ["Term", "Estimate", "Std. error", "95% from", "to", "p"],
    rows.map((row) => [row.term, number(row.estimate, 6), ...[row.std_error, row.lower, row.upper, row.p_value].map((value) => number(value))]));
}

function exportButton(model) {
  const status = h("div");
  const save = () => api.blob(`models/${model.id}/export`)
    .then((blob) => download(blob, `${model.name}-${model.version}.json`), (error) => fill(status, problem(error)));
  return [h("div", { class: "actions" }, h("button", { onclick: save }, `Export ${model.id}`)), status];
}
