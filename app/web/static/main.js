import { fill, h, show } from "./dom.js";
import { listPage } from "./list.js";
import { modelPage } from "./model.js";
import { trainPage } from "./train.js";

const main = document.querySelector("main");

async function route() {
  const [, section, id] = location.hash.split("/");
  const page = section !== "models" ? trainPage : id ? () => modelPage(decodeURIComponent(id), route) : listPage;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === (section === "models" ? "#/models" : "#/") ? "page" : null;
  }
  const place = h("div");
  fill(main, place);
  await show(place, "Loading…", async () => page());
  document.title = `${place.querySelector("h1")?.textContent ?? "Error"} · Slopewise`;
}

addEventListener("hashchange", () => {
  main.focus();
  scrollTo(0, 0);
  route();
});
route();
