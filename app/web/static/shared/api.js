// Calls to the API, and the key. Paths are relative, so the page also works under a proxy's prefix.

import { ask, CANCEL } from "./dialog.js";
import { h, redraw } from "./dom.js";

const KEY = "slopewise-key";
const FORGET = "Forget the key";
let asking = null;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const failure = ({ detail, code, status }) =>
  Object.assign(new Error(detail), { code, status });
/** Whether the same request may well succeed in a moment. */
export const isPassing = (error) =>
  error.code === "unreachable" || [502, 503, 504].includes(error.status);

export const json = async (path, options) => (await request(path, options)).json();
export const blob = async (path, options) => (await request(path, options)).blob();
/** Options as a query or a form has them: a list is repeated, and a blank is left out. */
export const pairs = (options) =>
  Object.entries(options)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value !== "" && value != null);
export const query = (options) => new URLSearchParams(pairs(options));

export function form(options, file) {
  const body = new FormData();
  for (const [field, value] of pairs(options)) body.append(field, value);
  body.append("file", file);
  return body;
}

/** The response, or an error that carries the API's own sentence and code. */
export async function request(path, { json, asksForKey = true, ...options } = {}) {
  const body = json === undefined ? options.body : JSON.stringify(json);
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const response = await send(path, { ...options, body }, key);
    if (response.ok) return response;
    const { status } = response;
    if (status !== 401 && !(status === 403 && key)) {
      throw failure({
        status,
        ...(await response.json().catch(() => ({ detail: `The server answered ${status}.` }))),
      });
    }
    if (key !== sessionStorage.getItem(KEY)) continue; // Another request has asked meanwhile.
    const detail =
      status === 403
        ? "This key may only read and predict. This needs one that may write."
        : key
          ? "The server no longer knows this key."
          : "This server needs a key.";
    if (!(asksForKey && (await askForKey(detail))))
      throw failure({ detail, status, code: "needs_key" });
  }
}

/** With XMLHttpRequest, since fetch cannot tell how much of an upload has gone. */
function send(path, { body, method = body ? "POST" : "GET", headers = {}, signal, onSent }, key) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const call = new XMLHttpRequest();
    call.open(method, path);
    call.responseType = "blob";
    for (const [name, value] of Object.entries(headers)) call.setRequestHeader(name, value);
    if (key) call.setRequestHeader("Authorization", `Bearer ${key}`);
    if (onSent) call.upload.onprogress = ({ loaded, total }) => onSent(loaded / total);
    call.onload = () =>
      resolve(
        new Response(call.status === 204 ? null : call.response, {
          status: call.status,
          headers: { "Content-Type": call.getResponseHeader("Content-Type") },
        }),
      );
    call.onerror = call.onabort = () =>
      reject(failure({ detail: "The server cannot be reached.", code: "unreachable" }));
    signal?.addEventListener("abort", () => call.abort());
    call.send(body);
  });
}

/** Whether there is a new key. Requests that are refused together share one question. */
export function askForKey(reason) {
  asking ??= replaceKey(reason).finally(() => {
    asking = null;
    redraw();
  });
  return asking;
}

/** A new key is tried first, so that a slip of the hand does not lose the one that works. */
async function replaceKey(reason) {
  const input = h("input", { name: "key", type: "password", autocomplete: "off", required: true });
  const answers = [{ text: "Use this key", class: "primary" }, CANCEL];
  if (hasKey()) answers.push({ text: FORGET, formnovalidate: true });
  const given = await ask(
    "Your key",
    [h("p", {}, reason), h("label", {}, h("span", {}, "API key"), input)],
    answers,
  );
  if (given?.answer === FORGET) sessionStorage.removeItem(KEY);
  if (!given || given.answer === FORGET) return false;
  const key = given.key.trim();
  const fitsInHeader = /^[ -~]+$/.test(key);
  if (!fitsInHeader || (await send("models?limit=1", {}, key)).status === 401) {
    return replaceKey("The server does not know that key. Check it, and try again.");
  }
  sessionStorage.setItem(KEY, key);
  return true;
}
