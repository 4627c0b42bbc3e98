// Choosing, sending and saving files.

import { failure } from "./api.js";
import { h } from "./dom.js";

export function filePicker(text, onFile) {
  function onchange({ target }) {
    const [file] = target.files;
    target.value = ""; // Or choosing the same file again, once it is corrected, would do nothing.
    if (file) onFile(file);
  }
  return h("label", { class: "button" }, text, h("input", { type: "file", onchange }));
}

export function dropZone(style, onFile, ...children) {
  const ondrop = ({ dataTransfer }) => dataTransfer.files[0] && onFile(dataTransfer.files[0]);
  return h("div", { class: `drop ${style}`, ondrop }, children);
}

/** Of a file that has changed on disk, Chromium sends nothing and Firefox only its old length. */
export async function unchanged(file) {
  let size = 0;
  const counter = new WritableStream({ write: ({ length }) => void (size += length) });
  const isWhole = await file
    .stream()
    .pipeTo(counter)
    .then(
      () => size === file.size,
      () => false,
    );
  if (!isWhole)
    throw failure({
      detail: `'${file.name}' has changed or moved since it was chosen.`,
      code: "file_changed",
    });
  return file;
}

/** The API tells a table's format from its bytes, so one type serves for all. */
export const TABLE = { "Content-Type": "text/csv" };
export const stemOf = (name) => name.replace(/(?<=.)\.[a-z]{2,7}(\.gz)?$/i, "");

export function download(blob, name) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
