// What has been chosen for a training. It outlasts a visit to another screen, and the training itself.

import { freshReading } from "../shared/reading.js";
import { Task } from "../shared/task.js";

// Null is what the user has not chosen, and what then follows from the table.
export const aboutTheTable = () => ({
  target: null,
  exclude: [],
  include: [],
  categorical: [],
  loss: null,
  positive_label: null,
  exposure: "",
  order_by: null,
});

export const choices = {
  source: "file",
  x: "",
  y: "",
  ...freshReading(),
  ...aboutTheTable(),
  name: null,
  degree: "",
  quantile: "50",
  penalty: "",
  solver: "",
  target_transform: "",
};
export const upload = {
  file: null,
  /** The first look at it. */
  preview: new Task(),
  /** The last look that succeeded. */
  seen: null,
  /** The id of the model that was last trained here. */
  trained: null,
};
