// A file of new rows that is sent to a model, and sent again whenever a choice about it changes.

import { h, reveal } from "../shared/dom.js";
import { dropZone, filePicker, unchanged } from "../shared/files.js";
import { freshReading, readingFields, readingOf, readingOptions } from "../shared/reading.js";
import { outcomeOf } from "../shared/remedies.js";
import { Task } from "../shared/task.js";

/** `send` gets the file, all the choices as options, and the options of the call. */
export function newRows(id, ownChoices, send) {
  const choices = { ...freshReading(), ...ownChoices };
  const task = new Task();
  let file = null;

  function change(changes) {
    Object.assign(choices, changes);
    if (!file) return;
    const [sent, options] = [file, { ...choices, ...readingOptions(choices) }];
    task.clear();
    task
      .run(async (call) => send(await unchanged(sent), options, call))
      .then(() => reveal(`#${id}`));
  }

  function choose(picked) {
    const reading = readingOf(picked, file);
    file = picked;
    change(reading);
  }

  const place = { choices, change, choose };
  const view = (prompt, show) => [
    dropZone(
      "",
      choose,
      file ? h("strong", {}, file.name) : "Drop a table here",
      filePicker(prompt, choose),
    ),
    h(
      "div",
      { id, "aria-live": "polite" },
      outcomeOf(task, (value) => show(value, file), place),
    ),
    file && readingFields(choices, change),
  ];
  return { ...place, view };
}
