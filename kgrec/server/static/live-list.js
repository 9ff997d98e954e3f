// A list that the server keeps up to date, with the graph path behind each reason.

import { follow, post, session } from "./api.js";
import { acting, address, entityChip, faint, fill, h, itemLink, toast } from "./dom.js";

const ACTIONS = { download: "More like this", skip: "Not for me" };

/** Buttons that record what `id` thinks of an item. */
export function feedback(id, item, afterwards = () => {}) {
  const record = (action) => acting(async () => {
    const { refusals } = await post("events", {}, [{ user: id, item, action }]);
    if (refusals.length) throw new Error(refusals[0].cause);
    toast(`Recorded a ${action} for ${id}`);
    await afterwards();
  });
  return h("div", { class: "actions" }, Object.entries(ACTIONS).map(([action, title]) =>
    h("button", { class: action === "skip" ? "quiet" : "soft", onclick: record(action) }, title)));
}

/** `brief` gives titles and the main reason only. `onAction` is called after a button has recorded an event. */
export function liveList(title, id, signal, { k = 10, brief = false, readOnly = false, onAction } = {}) {
  const state = h("span", { class: "state" });
  const note = faint("Loading…");
  const list = h("ol", { class: brief ? "results brief" : "results", "aria-label": title, tabindex: -1 });
  let shown = null;

  async function draw(results) {
    const names = brief ? null : await namesIn(results);
    const focused = [...list.children].findIndex((row) => row.contains(document.activeElement));
    fill(list, results.map((result) => h("li", { class: shown && !shown.has(result.item) && "fresh" },
      h("div", {},
        h("h3", {}, itemLink(result.item, result.title)),
        brief ? faint(result.reasons[0]) : reasons(result, names)),
      !brief && !readOnly && feedback(id, result.item, onAction))));
    if (focused >= 0) (list.children[focused]?.querySelector("a") ?? list).focus({ preventScroll: true });
    shown = new Set(results.map((result) => result.item));
    fill(note, !results.length && "There is nothing left to recommend.");
  }

  follow({ id, k }, signal, draw, (now, problem) => {
    fill(state, now).dataset.state = now;
    if (problem) fill(note, problem);
  });
  return h("section", { class: "card" }, h("h2", {}, title, state), note, list);
}

async function namesIn(results) {
  const ids = new Set(results.flatMap((result) => result.paths.flat(2)));
  ids.delete("");
  const named = await post("labels", { user: session.viewer }, [...ids]);
  return new Map(named.map((one) => [one.id, one]));
}

function reasons(result, names) {
  // A path that only starts a later one is drawn there.
  const keys = result.paths.map((steps) => JSON.stringify(steps).slice(0, -1));
  const isDrawn = (at) => result.paths[at].length > 0 && !keys.slice(at + 1).some((key) => key.startsWith(keys[at]));
  return [...result.reasons, ...result.evidence].map((words, at) => h("div", { class: "reason" },
    h("p", {}, h("span", { class: "tag" }, at < result.reasons.length ? "why" : "also"), words),
    isDrawn(at) && path(result, result.paths[at], names)));
}

/** The edges as one walk from the asker to the item. An edge that is walked against its direction points left. */
function path(result, steps, names) {
  const touches = (step, id) => step?.[0] === id || step?.[2] === id;
  const node = (id) => {
    if (id === result.item) return h("span", { class: "chip item" }, "this");
    const { kind, label } = names.get(id);
    return kind === "item" ? h("a", { class: "chip item", href: address("item", { id }), title: label }, label) : entityChip(id, label);
  };
  const [source, , target] = steps[0];
  const isDeed = source === result.user && source !== result.item && names.get(target).kind === "item";
  const leadsOn = (id) => (steps.length > 1 ? touches(steps[1], id) : id === result.item);
  let here = !isDeed && leadsOn(source) ? target : source;
  const start = isDeed ? h("span", { class: "chip person" }, source) : node(here);
  return h("div", { class: "path" }, start, steps.map(([from, relation, to], at) => {
    const isForward = from === here;
    const words = isDeed && at === 0 ? relation || "had" : names.get(relation).label;
    here = isForward ? to : from;
    return h("span", { class: "step" }, h("span", { class: isForward ? "edge" : "edge back" }, words), node(here));
  }));
}
