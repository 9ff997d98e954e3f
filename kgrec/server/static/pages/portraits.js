import { get, post } from "../api.js";
import { acting, address, bar, card, count, faint, h, heading, itemLink, later, percent, rows } from "../dom.js";

export default function portraits() {
  return [
    heading(null, "Portraits", faint("Kinds of reader, found from what they choose. A tick on a bar marks the share among all readers.")),
    later(get("portraits").then((found) => [
      found.notes.map((note) => h("p", { class: "warning" }, note)),
      h("div", { class: "grid" }, found.portraits.map(portrait)),
    ])),
  ];
}

function portrait({ id, name, summary, size, share, topics, words, items }) {
  const openList = acting(async () => {
    await post("portraits");
    location.hash = address("list", { id, portrait: name });
  });
  return card(name,
    h("p", { class: "kind" }, `${count(size, "user")} · ${percent(share)}`),
    faint(summary),
    topics.slice(0, 4).map((topic) => bar(topic.topic, percent(topic.share), topic.share, { low: topic.overall })),
    h("p", { class: "cloud" }, words.map(({ word, weight }) => [h("span", { class: `size-${Math.ceil(3 * weight)}` }, word), " "])),
    rows(items.slice(0, 3).map(({ item, title }) => itemLink(item, title))),
    h("div", { class: "actions" }, h("button", { class: "soft", onclick: openList }, "See their list")));
}
