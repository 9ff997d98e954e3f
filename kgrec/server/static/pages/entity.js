import { look } from "../api.js";
import { address, card, columns, count, faint, h, heading, itemLink, rows } from "../dom.js";
import { picture } from "../picture.js";

const DRAWN_FACTS = 8;
const DRAWN_ITEMS = 5;

const nodeOf = ({ iri, label }) => ({ id: iri, kind: "entity", label });

export default async function entity({ iri }) {
  const found = await look("entity", { iri });
  const end = (value) => value.id === undefined || value.id === iri
    ? value.label ?? value
    : h("a", { href: address("entity", { iri: value.id }) }, value.label);
  const facts = found.facts.map((fact) => [
    h("p", {}, end(fact.subject), h("span", { class: "tag" }, fact.relation), end(fact.object)),
    fact.sentence && faint(`“${fact.sentence}” `, itemLink(fact.found_in, "Source")),
  ]);
  const more = found.item_count - found.items.length;
  const items = card(count(found.item_count, "item"),
    rows(found.items.map(({ id, label }) => itemLink(id, label))), more > 0 && faint(`and ${more} more`));
  return [
    heading(found.classes.join(", ") || "Entity", found.label,
      found.aliases.length > 0 && faint(`Also known as ${found.aliases.join(", ")}`),
      found.description && faint(found.description)),
    card(null, picture(nodeOf(found), edgesOf(found), around)),
    facts.length > 0 ? columns(card("Facts", rows(facts)), items) : items,
  ];
}

function edgesOf(found) {
  const facts = found.facts.filter((fact) => fact.object.id !== undefined).slice(0, DRAWN_FACTS);
  return [
    ...facts.map(({ subject, relation, object }) => ({ source: subject, relation, target: object })),
    ...found.items.slice(0, facts.length ? DRAWN_ITEMS : DRAWN_FACTS).map((item) => ({ source: item, target: nodeOf(found) })),
  ];
}

async function around(node) {
  if (node.kind === "entity") return edgesOf(await look("entity", { iri: node.id }));
  const { annotations } = await look("document", { item: node.id });
  return annotations.slice(0, DRAWN_ITEMS).map(({ entity, label }) => ({ source: node, target: nodeOf({ iri: entity, label }) }));
}
