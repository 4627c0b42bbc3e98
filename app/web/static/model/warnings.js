// What the API warns of a model, or of the rows that it was given, in the page's words.

import { quantity } from "../shared/format.js";
import { plain } from "../shared/messages.js";
import { warningList } from "../shared/remedies.js";

/** A list of one reason, or of none. */
export const whyHeldBack = ({ warnings }) =>
  warnings.filter(({ code }) => code === "not_promoted").map(({ message }) => plain(message));

export const rowWarnings = (model, warnings, place) =>
  warningList(
    warnings.map((warning) => reworded(warning, model)),
    place,
  );

/** The API states a range in bare numbers, which for percentages are fractions. And a forecast is no slip. */
function reworded(warning, model) {
  const feature =
    warning.code === "extrapolation" && model.features.find(({ name }) => name === warning.feature);
  if (feature?.type === "date" && feature.name === model.options.order_by) {
    const dates = `The training dates run from ${feature.min} to ${feature.max}.`;
    return {
      ...warning,
      message: `${dates} Beyond them this is a forecast, and less sure the further it goes.`,
    };
  }
  if (!feature?.unit) return warning;
  const range = [feature.min, feature.max]
    .map((end) => quantity(end, feature.unit, 6))
    .join(" to ");
  return {
    ...warning,
    message: warning.message.replace(/(?<=training range, )\S+ to \S+(?=, in )/, () => range),
  };
}
