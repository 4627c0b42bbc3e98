// What a model has learnt, and how far to trust it. It is also what prints.

import * as api from "../shared/api.js";
import { h, reveal } from "../shared/dom.js";
import { amount, counted, multiplies, number, percent } from "../shared/format.js";
import { actions, bars, button, card, muted } from "../shared/parts.js";
import { outcomeOf, warningList } from "../shared/remedies.js";
import { Task } from "../shared/task.js";
import { placeOfTraining } from "../train/screen.js";
import { equation, workings } from "./equation.js";
import { headline } from "./headline.js";
import { plots, plotter } from "./plots.js";

const AT_FIRST = { bars: 12, curves: 6, maps: 2 };

export function reportTab(model, { effects: { importances, effects } }) {
  const shown = { ...AT_FIRST, picked: new Set() };
  const metrics = new Task();
  metrics.run(() => api.json(`models/${model.id}/metrics`));
  const plot = plotter(model);

  const ranked = Object.entries(importances).toSorted(([, a], [, b]) => b - a);
  const dates = model.features.filter(({ type }) => type === "date").map(({ name }) => name);
  const isSeries = dates.includes(model.options.order_by);
  const namesOf = ({ features, seasons = [] }) =>
    features.map((name, index) => (seasons[index] ? `${name}:${seasons[index]}` : name));
  const alone = ranked
    .map(([name]) => name)
    .filter((name) => !(isSeries && name === model.options.order_by));
  const seasons = effects
    .filter(({ features, seasons }) => features.length === 1 && seasons)
    .map(namesOf);
  const pairs = effects.filter(({ features }) => features.length === 2).map(namesOf);
  const effect = (names) => plot("effect", `The effect of ${names.join(" and ")}`, names);
  const more = (kind, all, noun) =>
    shown[kind] < all.length &&
    actions(button(`Show all ${counted(all.length, noun)}`, () => (shown[kind] = all.length)));

  function importance() {
    function size(value) {
      if (model.labels) return `× ${number(Math.exp(value), 3)}`;
      return `± ${multiplies(model) ? percent(Math.expm1(value), 2) : amount(value, model)}`;
    }
    const pick = (name) => {
      shown.picked.add(name);
      reveal(`figure[data-of="${CSS.escape(name)}"]`);
    };
    const row = ([name, value]) => ({
      name: button(name, () => pick(name), { class: "link" }),
      size: value,
      text: size(value),
    });
    return card(
      "The columns, by importance",
      muted(`How far each one typically moves ${model.labels ? "the odds" : "the prediction"}.`),
      bars(ranked.slice(0, shown.bars).map(row)),
      more("bars", ranked, "column"),
    );
  }

  const curves = () =>
    card(
      "What each column does",
      muted(
        `How ${model.labels ? "the odds move" : "the prediction moves"} from an average row's, with the others unchanged.`,
      ),
      plots(
        alone
          .filter((name, rank) => rank < shown.curves || shown.picked.has(name))
          .map((name) => effect([name])),
        !isSeries && seasons.map(effect),
      ),
      more("curves", alone, "plot"),
    );
  const fit = () =>
    card(
      "How well it fits",
      plots(
        alone.length > 0 && plot("fit", "The fit, against the training rows"),
        !model.labels && plot("residuals", "The errors on the training rows"),
      ),
    );
  const notes = (title, isMeant) =>
    model.warnings.some(isMeant) &&
    card(title, warningList(model.warnings.filter(isMeant), placeOfTraining(model)));
  const isSimple = model.features.length === 1 && !isSeries;

  return {
    view: () => [
      model.validation
        ? headline(model, model.validation)
        : outcomeOf(metrics, ({ train }) => headline(model, train)),
      isSeries &&
        card(
          "Over time",
          h(
            "div",
            { class: "plots wide" },
            plot("effect", "The history and the forecast", [model.options.order_by]),
            seasons.map(effect),
          ),
        ),
      isSimple ? fit() : model.features.length > 1 && importance(),
      notes("Worth knowing", ({ code }) => !["not_promoted", "column_skipped"].includes(code)),
      alone.length > 0 && curves(),
      pairs.length > 0 &&
        card(
          "Columns that act together",
          muted("Each map has both columns' effects. Where the table has no rows, it is a guess."),
          plots(pairs.slice(0, shown.maps).map(effect)),
          more("maps", pairs, "map"),
        ),
      !isSimple && fit(),
      notes("Columns left out", ({ code }) => code === "column_skipped"),
      card("The equation", equation(model), metrics.value && workings(model, metrics.value, plot)),
      actions(button("Print this report", () => print())),
    ],
  };
}
