import { look, session } from "../api.js";
import { address, card, chips, columns, entityChip, faint, h, heading, itemLink, later, rows } from "../dom.js";
import { feedback, liveList } from "../live-list.js";

export default async function item({ id }, signal) {
  const found = await look("document", { item: id });
  const { viewer } = session;
  const labels = new Map(found.annotations.map(({ entity, label }) => [entity, label]));
  const details = Object.entries(found.columns).map(([name, value]) => [h("dt", {}, name), h("dd", {}, [value].flat().join(", "))]);
  const similar = look("similar", { item: id, k: 5 }).then((hits) =>
    hits.length ? rows(hits.map((hit) => itemLink(hit.item, hit.title))) : faint("Nothing is like it yet."));
  return [
    heading(found.text ? "Document" : "Item", marked(found.title || id, found.title_mentions, labels), found.title && faint(id),
      viewer !== null && feedback(viewer, id)),
    columns([
      (found.text !== "" || details.length > 0) && card(null,
        found.text !== "" && h("article", {}, marked(found.text, found.mentions, labels, bodyStart(found))),
        details.length > 0 && h("dl", { class: "details" }, details)),
      card("What it is about", labels.size ? chips([...labels].map((entity) => entityChip(...entity))) : faint("It is tied to no entity.")),
      card("Similar items", later(similar)),
    ], viewer === null
      ? card("Recommendations", faint(h("a", { href: "#/people" }, "Pick a user or a group"), " to see how this changes their list."))
      : liveList(`For ${viewer}`, viewer, signal, { k: 6, brief: true })),
  ];
}

/** Many documents begin with their title, which the page has shown already. */
function bodyStart({ title, text }) {
  return text.startsWith(`${title}\n`) ? [...text].length - [...text.slice(title.length).trimStart()].length : 0;
}

/** The server counts code points, as an array of a string's characters does. */
function marked(text, all, labels, from = 0) {
  const mentions = all.filter(({ start }) => start >= from);
  const characters = [...text];
  const part = (start, end) => characters.slice(start, end).join("");
  return [
    mentions.map(({ start, end, entity }, at) => [
      part(mentions[at - 1]?.end ?? from, start),
      h("a", { class: "mention", href: address("entity", { iri: entity }), title: labels.get(entity) }, part(start, end)),
    ]),
    part(mentions.at(-1)?.end ?? from),
  ];
}
