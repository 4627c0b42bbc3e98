// What has been chosen for a training. It outlasts a visit to another screen, and the training itself.

import * as api from "../shared/api.js";
import { stemOf, unchanged } from "../shared/files.js";
import { hasExposure } from "../shared/format.js";
import { freshReading, READING, readingOf, readingOptions } from "../shared/reading.js";
import { Task } from "../shared/task.js";

const PREVIEW_BYTES = 4 << 20;
const SMALL_COUNT = 10;
const LIKELY_TARGET = /price|cost|charges|sales|revenue|salary|wage|value|target|label|outcome|surviv|churn|^y$/i;

// Null is what the user has not chosen, and what then follows from the table.
const aboutTheTable = () => ({
  target: null, exclude: [], include: [], categorical: [], loss: null, positive_label: null, exposure: "", order_by: null,
});

export const choices = {
  source: "file", x: "", y: "", ...freshReading(), ...aboutTheTable(),
  name: null, degree: "", quantile: "50", penalty: "", solver: "", target_transform: "",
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
/** The live version of the name, if it has one. */
export const namesake = new Task();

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
    const table = await api.json("tables/columns", { ...call, body: api.form(options, head, file.name) });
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
  return end > PREVIEW_BYTES / 2 && !head.includes(0) ? new File([head.subarray(0, end)], file.name) : file;
}

/** Another encoding, or a correction, spells the same columns another way. */
function followRenames(before, after) {
  if (!before || before.sheet !== after.sheet || before.columns.length !== after.columns.length) return;
  const names = new Map(before.columns.map(({ name }, index) => [name, after.columns[index].name]));
  const isGone = (name) => !after.columns.some((column) => column.name === name);
  const renamed = (name) => (isGone(name) ? (names.get(name) ?? name) : name);
  for (const key of ["target", "exposure", "order_by"]) choices[key] = renamed(choices[key]);
  for (const key of ["exclude", "include", "categorical"]) choices[key] = choices[key].map(renamed);
}

export function lookForNamesake() {
  const name = encodeURIComponent(modelName());
  namesake.clear();
  if (name && (upload.file || choices.name)) namesake.run((call) => api.json(`models/${name}`, { ...call, asksForKey: false }));
}

/** A name has only plain letters. If a file's has others, a digest of it keeps two such files apart. */
export function modelName() {
  if (choices.name !== null) return choices.name.trim();
  if (choices.source === "pairs") return `pasted-${digest(`${choices.x}\0${choices.y}`)}`;
  if (!upload.file) return "model";
  const stem = stemOf(upload.file.name).normalize().toLowerCase();
  const latin = stem.normalize("NFKD").replace(/(?<=[a-z])\p{M}+/gu, "");
  const name = latin.replace(/[^\w.]+/g, "-").replace(/^[\W_]+|-$/g, "");
  if (name && name.length <= 64 && /^[ -~]*$/.test(latin)) return name;
  return `${name.slice(0, 56) || "model"}-${digest(stem)}`;
}

/** FNV-1a, in up to seven letters and digits. */
function digest(text) {
  const sum = [...text].reduce((sum, letter) => Math.imul(sum ^ letter.codePointAt(0), 16777619), 2166136261);
  return (sum >>> 0).toString(36);
}

/** The choices, with what follows from the table where the user has not chosen. */
export function plan() {
  const table = choices.source === "file" ? upload.preview.value : null;
  const columns = table?.columns ?? [];
  const among = (some, name) => (some.some((column) => column.name === name) ? name : null);
  const noted = (notes, name) => (notes && Object.hasOwn(notes, name) ? notes[name] : null);
  // Of just two columns, neither can be spared.
  const whySkipped = (name) => (columns.length > 2 ? noted(table.skipped, name) : null);

  const usable = columns.filter(({ name, type }) =>
    !whySkipped(name) && (type === "number" || type === null || noted(table.outcomes, name)));
  const likely = usable.findLast(({ name }) => LIKELY_TARGET.test(name)) ?? usable.at(-1) ?? columns.at(-1);
  const target = among(columns, choices.target) ?? likely?.name;
  const others = columns.filter(({ name }) => name !== target);
  const isUsed = (name) => !choices.exclude.includes(name) && (!whySkipped(name) || choices.include.includes(name));
  const dates = others.filter(({ name, type }) => type === "date" && isUsed(name));
  const time = choices.order_by === "" ? null : among(dates, choices.order_by) ?? (dates.length === 1 ? dates[0].name : null);

  const outcomes = noted(table?.outcomes, target);
  // A count's trend is exponential, which forecasts a large and growing series badly.
  const isCount = table?.counts.includes(target) && !(time && table.rows.some((row) => row[target] > SMALL_COUNT));
  const noticed = outcomes ? "logistic" : isCount ? "poisson" : "";
  const loss = choices.loss ?? noticed;
  const exposure = hasExposure(loss) ? among(others, choices.exposure) : null;
  const features = others.filter(({ name }) => name !== exposure && isUsed(name));
  return { table, target, outcomes, noticed, loss, others, exposure, features, dates, time, isUsed, whySkipped };
}
