// Picks the screen by the address, and draws the frame around it.

import { listScreen } from "./list.js";
import { modelScreen } from "./model/screen.js";
import { askForKey, hasKey } from "./shared/api.js";
import { h, mount, redraw } from "./shared/dom.js";
import { button } from "./shared/parts.js";
import { resumeTraining, trainingNotice, whenTrained } from "./train/job.js";
import { trainScreen } from "./train/screen.js";

let screen;

function route() {
  const [, section, id, tab] = location.hash.split("/");
  screen =
    section !== "models" ? trainScreen : id ? modelScreen(id.replace(/%3A/i, ":")) : listScreen();
  screen.open(tab);
}

function frame() {
  const isTraining = screen === trainScreen;
  const link = (href, text, isHere) => h("a", { href, "aria-current": isHere && "page" }, text);
  document.title = `${screen.title} · Slopewise`;
  return [
    h(
      "header",
      { class: "bar" },
      h(
        "a",
        { class: "brand", href: "#/" },
        h("img", { src: "static/icon.svg", alt: "" }),
        h("span", {}, "Slopewise"),
      ),
      h(
        "nav",
        { "aria-label": "Main" },
        link("#/", "Train", isTraining),
        link("#/models", "Models", !isTraining),
        h("a", { href: "docs", target: "_blank" }, "API"),
        hasKey() &&
          button("Key", () =>
            askForKey("This tab has a key. You can change it, or forget it.").then(renew),
          ),
      ),
    ),
    h(
      "main",
      { tabindex: -1 },
      !isTraining && trainingNotice(),
      h("div", { key: screen.title }, screen.view()),
    ),
  ];
}

function renew() {
  route();
  redraw();
}

addEventListener("hashchange", () => {
  const earlier = screen;
  renew();
  if (screen === earlier) return;
  document.querySelector("main").focus();
  scrollTo(0, 0);
});
// A file that is dropped beside its place would be opened instead of the page.
for (const event of ["dragover", "drop"]) {
  addEventListener(
    event,
    (drag) => drag.dataTransfer.types.includes("Files") && drag.preventDefault(),
  );
}
whenTrained((id) => (screen === trainScreen ? (location.hash = `#/models/${id}`) : renew()));
route();
mount(document.getElementById("page"), frame);
resumeTraining();
