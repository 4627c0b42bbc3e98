// The remedies that only a training has.

import { plan } from "./plan.js";
import { choices } from "./state.js";

export function* trainingOffers({ text, advice, quoted, code, feature }) {
  const { table, target, outcomes, others, features } = plan();
  // A message cuts a long name short.
  const isMeant = ({ name }) =>
    name === (feature ?? quoted[0]) ||
    (name.length > 40 && quoted[0] === `${name.slice(0, 37)}...`);
  const column = others.find(isMeant)?.name;
  if (column && /in categorical/.test(advice)) {
    const asText =
      code === "totals_row"
        ? "It is a row like the others"
        : /To keep it so/.test(advice) && "Keep it so";
    yield [
      asText || `Make ${column} a category`,
      { categorical: [...choices.categorical, column] },
    ];
  }
  const canGo = column && features.length > 1 && !["column_skipped", "totals_row"].includes(code);
  if (canGo && (/^Column /.test(text) || /max_levels|categorical|na_values/.test(advice))) {
    yield [`Leave out ${column}`, { exclude: [...choices.exclude, column] }];
  }
  if (/loss: logistic/.test(advice)) yield ["Predict yes or no", { loss: "logistic" }];
  if (/loss: gamma/.test(advice)) yield ["Predict it as a cost", { loss: "gamma" }];
  if (/loss: tweedie/.test(advice))
    yield ["Predict it as a cost that is often zero", { loss: "tweedie" }];
  if (/^A yes-or-no target needs/.test(text) && outcomes)
    yield ["Skip the other outcomes", { stray: "skip" }];
  const isText = table?.columns.some(({ name, type }) => name === target && type === "category");
  if (!isText && /^A yes-or-no target needs|outside the range of the \w+ loss/.test(text)) {
    yield [`Predict ${target ?? "y"} as a number`, { loss: "" }];
  }
  if (/target_transform: none/.test(advice))
    yield ["Fit the target as it is", { target_transform: "none" }];
  if (/penalty: ridge|ridge penalty/.test(text + advice) && choices.degree)
    yield ["Add a ridge penalty", { penalty: "ridge" }];
  if (/ridge|shrink|terms: auto|[Ll]ower the degree|degree 1/.test(text + advice))
    yield ["Use automatic curves", { degree: "" }];
  if (/solver/.test(text)) yield ["Choose the solver for me", { solver: "" }];
}
