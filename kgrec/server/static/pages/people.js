import { get } from "../api.js";
import { address, card, chips, faint, fill, h, heading, toast } from "../dom.js";

const SHOWN = 60;

export const personChips = (found) =>
  chips(found.map(({ id }) => h("a", { class: "chip person", href: address("list", { id }) }, id)));

export default async function people() {
  const results = h("div");
  const input = h("input", { type: "search", "aria-label": "Find a user or a group", placeholder: "Find a user or a group", autofocus: true });

  async function find() {
    const text = input.value;
    const found = await get("people", { text, k: SHOWN });
    if (text !== input.value) return;
    fill(results, Object.entries({ group: "Groups", user: "Users" }).map(([kind, title]) => {
      const some = found.filter((one) => one.kind === kind);
      return some.length > 0 && card(title, personChips(some), some.length === SHOWN && faint("There are more: type to narrow them."));
    }), !found.length && card(null, faint("Nobody has such an id.")));
  }

  input.addEventListener("input", () => find().catch((error) => toast(error.message, true)));
  await find();
  return [heading(null, "People", faint("Pick someone to see the explorer as they do. What you then click is recorded as theirs."), input), results];
}
