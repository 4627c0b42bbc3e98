// What will be trained: the choices, and what follows from the table where none was made.

import { hasExposure } from "../shared/format.js";
import { choices, upload } from "./state.js";

const SMALL_COUNT = 10;
const LIKELY_TARGET =
  /price|cost|charges|sales|revenue|salary|wage|value|target|label|outcome|surviv|churn|^y$/i;

export function plan() {
  const table = choices.source === "file" ? upload.preview.value : null;
  const columns = table?.columns ?? [];
  const among = (some, name) => (some.some((column) => column.name === name) ? name : null);
  const noted = (notes, name) => (notes && Object.hasOwn(notes, name) ? notes[name] : null);
  // Of just two columns, neither can be spared.
  const whySkipped = (name) => (columns.length > 2 ? noted(table.skipped, name) : null);

  const usable = columns.filter(
    ({ name, type }) =>
      !whySkipped(name) && (type === "number" || type === null || noted(table.outcomes, name)),
  );
  const likely =
    usable.findLast(({ name }) => LIKELY_TARGET.test(name)) ?? usable.at(-1) ?? columns.at(-1);
  const target = among(columns, choices.target) ?? likely?.name;
  const others = columns.filter(({ name }) => name !== target);
  const isUsed = (name) =>
    !choices.exclude.includes(name) && (!whySkipped(name) || choices.include.includes(name));
  const dates = others.filter(({ name, type }) => type === "date" && isUsed(name));
  const time =
    choices.order_by === ""
      ? null
      : (among(dates, choices.order_by) ?? (dates.length === 1 ? dates[0].name : null));

  const outcomes = noted(table?.outcomes, target);
  // A count's trend is exponential, which forecasts a large and growing series badly.
  const isCount =
    table?.counts.includes(target) &&
    !(time && table.rows.some((row) => row[target] > SMALL_COUNT));
  const noticed = outcomes ? "logistic" : isCount ? "poisson" : "";
  const loss = choices.loss ?? noticed;
  const exposure = hasExposure(loss) ? among(others, choices.exposure) : null;
  const features = others.filter(({ name }) => name !== exposure && isUsed(name));
  return {
    table,
    target,
    outcomes,
    noticed,
    loss,
    others,
    exposure,
    features,
    dates,
    time,
    isUsed,
    whySkipped,
  };
}
