// A name's versions and history: making one live, comparing them, and deleting them.

import * as api from "../shared/api.js";
import { confirmed } from "../shared/dialog.js";
import { h } from "../shared/dom.js";
import { counted, heldOutError, meaning, moment, number } from "../shared/format.js";
import { plain } from "../shared/messages.js";
import { actions, badge, button, card, modelLink, muted, table } from "../shared/parts.js";
import { outcomeOf } from "../shared/remedies.js";
import { Task } from "../shared/task.js";
import { compareCard } from "./compare.js";
import { whyHeldBack } from "./warnings.js";

const PAGE = 25;
const EVENTS = {
  trained: "Trained",
  imported: "Imported",
  promoted: "Made live",
  held_back: "Held back",
  deleted: "Deleted",
};

export function versionsTab(model, { reload }) {
  const { name } = model;
  const [listed, action] = [new Task(), new Task()];
  const compare = compareCard(model);
  let wanted = PAGE;

  function refresh() {
    listed.run(async (call) => {
      const get = (path) => api.json(`models/${name}${path}`, call);
      const [live, history, { total }] = await Promise.all([
        get(""),
        get("/history?limit=200"),
        get("/versions?limit=1"),
      ]);
      const versions = [];
      for (let offset = Math.max(total - wanted, 0); offset < total; offset += PAGE) {
        versions.push(...(await get(`/versions?limit=${PAGE}&offset=${offset}`)).versions);
      }
      return { live, history, total, versions: versions.toReversed() };
    });
  }

  async function remove(id, warning) {
    if (
      !(await confirmed(`Delete ${id}?`, [warning, "This cannot be undone."], "Delete", "danger"))
    )
      return;
    await api.request(`models/${id}`, { method: "DELETE" });
    if (id === name) location.hash = "#/models";
    else if (id === model.id && location.hash.includes(":"))
      location.hash = `#/models/${name}/versions`;
    else reload();
  }

  function versionList({ live, versions, total }) {
    const act = (text, work, label) =>
      button(text, () => action.run(work), { class: "small", "aria-label": label });
    const row = (each) => [
      [modelLink(each.id), " ", each.live && badge("live")],
      [
        meaning(each),
        whyHeldBack(each).map((reason) => h("small", {}, reason)),
        each.note && h("small", {}, `Note: ${each.note}`),
      ],
      heldOutError(each),
      number(each.rows),
      moment(each.created_at),
      !each.live &&
        h(
          "span",
          { class: "together" },
          act(
            each.version < live.version && !whyHeldBack(each).length ? "Roll back" : "Promote",
            () => promote(each).then(reload),
          ),
          " ",
          act(
            "Delete",
            () => remove(each.id, `Callers that ask for ${each.id} will get an error.`),
            `Delete ${each.id}`,
          ),
        ),
    ];
    const all = `${total > 1 ? `All ${total} versions` : "Its only version"} will go, and callers that ask for ${name} will get an error.`;
    return card(
      `Versions of ${name}`,
      action.error && outcomeOf(action),
      table(
        "Versions",
        ["Version", "Predicts", "Average error", "Rows", "Trained", ""],
        versions.map(row),
        "wrapping stacking",
      ),
      actions(
        versions.length < total &&
          button(`Show more of the ${number(total)}`, () => ((wanted += 4 * PAGE), refresh())),
        button(`Delete ${name}`, () => action.run(() => remove(name, all))),
      ),
    );
  }

  refresh();
  // Once the list has been seen, it stays, even if it cannot be renewed.
  let last = null;
  const view = () => {
    last = listed.value ?? last;
    return [
      !listed.value && outcomeOf(listed),
      last && [versionList(last), compare(last.versions), historyCard(last.history)],
    ];
  };
  return { view, refresh };
}

function historyCard({ events, total }) {
  const row = ({ at, event, version, reason }) => {
    const [why, ...note] = reason.split(" Note: ");
    return [
      moment(at),
      `${EVENTS[event]}: version ${version}`,
      [plain(why), ...note].join(" Note: "),
    ];
  };
  return card(
    "History",
    table("History", ["When", "What", "Why"], events.toReversed().map(row), "wrapping stacking"),
    events.length < total && muted(`The latest ${events.length} of ${counted(total, "event")}.`),
  );
}

/** Makes a version live. It asks first if that would change what callers get, or overrule the checks. */
export async function promote(version) {
  const live = await api.json(`models/${version.name}`);
  const inUnits = (each) => meaning(each) + (each.target_unit ? ` (${each.target_unit})` : "");
  const columns = ({ features }) =>
    features.map(({ name, type, unit }) => [name.toLowerCase(), type, unit]).join();
  const changes = [
    inUnits(version) !== inUnits(live) &&
      `It predicts ${inUnits(version)}, but callers now get ${inUnits(live)}.`,
    columns(version) !== columns(live) &&
      "Its columns are not the live version's, so callers' requests may fail or be misread.",
  ].filter(Boolean);
  const doubts = changes.length ? changes : whyHeldBack(version);
  if (doubts.length && !(await confirmed(`Make ${version.id} live?`, doubts, "Make it live")))
    return;
  await api.request(`models/${version.name}/live`, {
    method: "PUT",
    json: { version: version.version },
  });
}
