import { get, session } from "../api.js";
import { card, columns, faint, h, heading, later, number } from "../dom.js";
import { liveList } from "../live-list.js";
import { personChips } from "./people.js";
import { entityCard } from "./search.js";

const COUNTS = ["items", "events", "annotations", "triples"];

export default function home(query, signal) {
  const aside = session.viewer === null
    ? card("See it as someone", faint("Pick a user or a group to see their list, and why."), later(get("people", { k: 8 }).then(personChips)))
    : liveList(`For ${session.viewer}`, session.viewer, signal, { k: 5, brief: true });
  return [
    heading(null, "Explore the graph", faint("Search the documents, follow a topic, and see what leads to each recommendation.")),
    session.user === null && later(get("status").then(overview)),
    columns(entityCard({ k: 48 }), aside),
  ];
}

function overview({ problems, holds }) {
  return [
    Object.entries(problems).map(([store, problem]) => h("p", { class: "warning" }, `${store}: ${problem}`)),
    "items" in holds && h("dl", { class: "tiles" }, COUNTS.map((name) =>
      h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, number(holds[name]))))),
  ];
}
