import { look } from "../api.js";
import { card, chips, columns, count, entityChip, faint, h, heading, itemLink, later, number } from "../dom.js";

export function entityCard(query) {
  const chip = ({ iri, label, items }) => entityChip(iri, label, h("small", {}, number(items)));
  const found = look("entities", query).then((some) => (some.length ? chips(some.map(chip)) : faint("None was found.")));
  return card("Topics and names", later(found));
}

export default async function search({ text = "" }) {
  const entities = entityCard({ text, k: 12 });
  const hits = await look("search", { text, k: 20 });
  const results = hits.map(({ item, title }) =>
    h("li", {}, h("div", {}, h("h3", {}, itemLink(item, title)), item !== title && faint(item))));
  return [
    heading("Search", text),
    columns(
      card(count(hits.length, "result"), hits.length ? h("ol", { class: "results brief" }, results) : faint("Try other words.")),
      entities),
  ];
}
