import { get, post } from "../api.js";
import { acting, card, columns, faint, fill, h, heading, moment, rows } from "../dom.js";

const KINDS = ["documents", "items", "events", "users", "groups", "graph"];
const SHOWN_REFUSALS = 20;
const REFRESH_MS = 2000;

export default async function jobs(query, signal) {
  const { has_broker: background } = await get("status");
  const table = h("div");
  let drawn;

  async function refresh() {
    const found = await get("jobs");
    if (drawn === JSON.stringify(found)) return; // drawing again would take the focus away
    drawn = JSON.stringify(found);
    const none = background ? "No job has been submitted." : "There is no broker, so work that you start here runs in the server itself.";
    fill(table, found.length ? rows(found.reverse().map((job) => row(job, refresh))) : faint(none));
  }

  const task = (work, ...fields) => {
    const outcome = h("div", { role: "status" });
    const onsubmit = acting(async (form) => {
      fill(outcome);
      const { summary, report } = await work(new FormData(form));
      const refusals = report?.refusals.slice(0, SHOWN_REFUSALS) ?? [];
      fill(outcome, h("p", { class: "outcome" }, summary),
        refusals.map(({ file, line, cause }) => h("p", { class: "warning" }, `${file}${line ? `, line ${line}` : ""}: ${cause}`)));
      await refresh();
    });
    return h("form", { class: "stack", onsubmit }, fields, outcome);
  };
  const kind = h("select", { id: "kind" }, KINDS.map((name) => h("option", {}, name)));
  const upload = task((files) => post(`ingest/${kind.value}`, { background }, files),
    h("label", { for: "kind" }, "They hold"), kind,
    h("input", { type: "file", name: "files", multiple: true, required: true, "aria-label": "Files" }),
    h("button", {}, "Upload"));
  const train = task(() => post("train", { background }),
    faint("New events and items count at once. Training also learns what goes with what."), h("button", {}, "Train now"));

  await refresh();
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : refresh().catch(() => {})), REFRESH_MS);
  return [
    heading(null, "Jobs", faint("Add files, train, and follow the workers.")),
    columns(card("Background jobs", table), [card("Add files", upload), card("Train", train)]),
  ];
}

function row({ job, state, submitted, command, arguments: given, progress, result, error }, refresh) {
  const cancel = acting(() => post(`jobs/${job}/cancel`).then(refresh));
  return h("div", { class: "job" },
    h("div", {},
      h("h3", {}, `${job}. ${command === "train" ? "Train" : `Ingest ${command}`}`, h("span", { class: "state", "data-state": state }, state)),
      faint([moment(1000 * submitted), given.join(", "), progress || result].filter(Boolean).join(" · ")),
      error && h("p", { class: "warning" }, error)),
    ["waiting", "running"].includes(state) && h("button", { class: "quiet", "aria-label": `Cancel job ${job}`, onclick: cancel }, "Cancel"));
}
