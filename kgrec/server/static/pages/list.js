import { get, put, session } from "../api.js";
import { acting, card, chips, columns, faint, fill, h, heading, itemLink, moment, rows } from "../dom.js";
import { liveList } from "../live-list.js";
import { personChips } from "./people.js";

export default async function list({ id = session.viewer, portrait }, signal) {
  if (portrait !== undefined) {
    return [heading("Portrait", portrait), liveList("Recommended", id, signal, { readOnly: true })];
  }
  const isAdmin = session.user === null;
  const profile = await get("profile", { id });
  if (isAdmin) sessionStorage.setItem("viewer", id);
  const members = isAdmin && profile.is_group && (await get("show", { id })).group.members;
  const activity = h("div", {}, deeds(profile));
  const onAction = async () => fill(activity, deeds(await get("profile", { id })));
  return [
    heading(profile.is_group ? "Group" : "User", id, profile.groups.length > 0 && faint(`In ${profile.groups.join(", ")}`)),
    columns(liveList("Recommended", id, signal, { onAction }), [
      members && card("Members", personChips(members.map((member) => ({ id: member })))),
      card("Interests", interests(id, profile.interests)),
      card("Latest activity", activity),
    ]),
  ];
}

function deeds({ latest_events: events }) {
  if (!events.length) return faint("Nothing yet.");
  return rows(events.slice(0, 8).map(({ item, title, action, rating, timestamp }) => [
    itemLink(item, title),
    faint([action, rating !== null && `rated ${rating}`, timestamp && moment(timestamp)].filter(Boolean).join(" · ")),
  ]));
}

function interests(id, keywords) {
  const shown = h("div");
  const input = h("input", { "aria-label": "New interest", placeholder: "Add an interest", maxlength: 200, required: true });

  async function save(wanted) {
    keywords = await put("interests", { id }, wanted);
    draw();
    input.focus();
  }

  function draw() {
    const without = (keyword) => acting(() => save(keywords.filter((other) => other !== keyword)));
    fill(shown, keywords.length
      ? chips(keywords.map((keyword) =>
        h("span", { class: "chip entity" }, keyword, h("button", { "aria-label": `Remove ${keyword}`, onclick: without(keyword) }, "×"))))
      : faint("None stated. Add one, and the list follows."));
  }

  const onsubmit = acting(async (form) => {
    await save([...keywords, input.value]);
    form.reset();
  });
  draw();
  return [shown, h("form", { class: "inline", onsubmit }, input, h("button", {}, "Add"))];
}
