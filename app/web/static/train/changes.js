// The two ways in which the choices change, and the new look at the file that follows.

import * as api from "../shared/api.js";
import { unchanged } from "../shared/files.js";
import { READING, readingOf, readingOptions } from "../shared/reading.js";
import { lookForNamesake, modelName } from "./naming.js";
import { plan } from "./plan.js";
import { aboutTheTable, choices, upload } from "./state.js";

const PREVIEW_BYTES = 4 << 20;

export function change(changes) {
  Object.assign(choices, changes);
  if ("target" in changes && (choices.loss === "logistic" || plan().outcomes)) choices.loss = null;
  if (upload.file && [...READING, "categorical"].some((name) => name in changes)) look();
  if ("source" in changes) lookForNamesake();
}

/** A file of the same name is the corrected one, so its columns stay as they were chosen. */
export function choose(file) {
  Object.assign(choices, readingOf(file, upload.file));
  if (upload.file && file.name !== upload.file.name) {
    Object.assign(choices, aboutTheTable());
    if (upload.trained?.startsWith(`${modelName().toLowerCase()}:`)) choices.name = null;
    upload.seen = upload.trained = null;
  }
  upload.file = file;
  upload.preview.clear();
  look();
  lookForNamesake();
}

function look() {
  const { file } = upload;
  const options = { ...readingOptions(choices), categorical: choices.categorical };
  upload.preview.run(async (call) => {
    const head = await unchanged(await headOf(file).catch(() => file));
    const table = await api.json("tables/columns", {
      ...call,
      body: api.form(options, head),
    });
    call.signal.throwIfAborted();
    followRenames(upload.seen, table);
    return (upload.seen = { ...table, isPartial: head !== file });
  });
}

/** A large text file need not be sent twice. It is cut where a row ends. */
async function headOf(file) {
  if (file.size <= PREVIEW_BYTES || !/\.(csv|tsv|txt|jsonl|ndjson)$/i.test(file.name)) return file;
  const head = new Uint8Array(await file.slice(0, PREVIEW_BYTES).arrayBuffer());
  const [quote, newline] = new TextEncoder().encode('"\n');
  let [isQuoted, end] = [false, 0];
  head.forEach((byte, index) => {
    if (byte === quote) isQuoted = !isQuoted;
    else if (byte === newline && !isQuoted) end = index + 1;
  });
  return end > PREVIEW_BYTES / 2 && !head.includes(0)
    ? new File([head.subarray(0, end)], file.name)
    : file;
}

/** Another encoding, or a correction, spells the same columns another way. */
function followRenames(before, after) {
  if (!before || before.sheet !== after.sheet || before.columns.length !== after.columns.length)
    return;
  const names = new Map(before.columns.map(({ name }, index) => [name, after.columns[index].name]));
  const isGone = (name) => !after.columns.some((column) => column.name === name);
  const renamed = (name) => (isGone(name) ? (names.get(name) ?? name) : name);
  for (const key of ["target", "exposure", "order_by"]) choices[key] = renamed(choices[key]);
  for (const key of ["exclude", "include", "categorical"]) choices[key] = choices[key].map(renamed);
}
