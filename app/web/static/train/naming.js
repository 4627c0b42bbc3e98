// The new model's name, and whether that is in use already.

import * as api from "../shared/api.js";
import { stemOf } from "../shared/files.js";
import { Task } from "../shared/task.js";
import { choices, upload } from "./state.js";

/** The live version of the name, if it has one. */
export const namesake = new Task();

export function lookForNamesake() {
  const name = encodeURIComponent(modelName());
  namesake.clear();
  if (name && (upload.file || choices.name))
    namesake.run((call) => api.json(`models/${name}`, { ...call, asksForKey: false }));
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
  const sum = [...text].reduce(
    (sum, letter) => Math.imul(sum ^ letter.codePointAt(0), 16777619),
    2166136261,
  );
  return (sum >>> 0).toString(36);
}
