import { h, patch } from "./dom.js";

/** Asks a question. It gives the form's fields, with the chosen `answer`; or null if cancelled. */
export function ask(title, body, answers) {
  const dialog = document.createElement("dialog");
  dialog.ariaLabel = title;
  const choice = ({ text, ...attributes }) => h("button", { value: text, ...attributes }, text);
  patch(dialog, [
    h(
      "form",
      { method: "dialog" },
      h("h2", {}, title),
      body,
      h("div", { class: "actions" }, answers.map(choice)),
    ),
  ]);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const answer = dialog.returnValue;
      const fields = Object.fromEntries(new FormData(dialog.firstChild));
      dialog.remove();
      resolve(answer && answer !== CANCEL.text ? { ...fields, answer } : null);
    };
  });
}

export const CANCEL = { text: "Cancel", formnovalidate: true };

/** Whether to go on. Cancel has the focus, so that a stray Enter does no harm. */
export async function confirmed(title, sentences, verb, style = "primary") {
  const body = sentences.map((sentence) => h("p", {}, sentence));
  return Boolean(
    await ask(title, body, [
      { text: verb, class: style },
      { ...CANCEL, autofocus: true },
    ]),
  );
}
