import { get, post } from "../api.js";
import { acting, bar, card, count, faint, fill, h, heading, number, toast } from "../dom.js";

const METRICS = { ndcg: "NDCG", recall: "Recall", hit_rate: "Hit rate", coverage: "Coverage" };
const FEW_USERS = 30;

export default async function evaluation() {
  const results = h("div", {}, charts(await get("evaluation")));
  const run = acting(async () => {
    toast("Evaluating. It takes about twice as long as training.");
    fill(results, charts(await post("evaluation")));
  });
  return [
    heading(null, "Evaluation", faint("How well the lists foresee events that were held out. Whiskers are 95% confidence intervals."),
      h("div", { class: "actions" }, h("button", { onclick: run }, "Evaluate now"))),
    results,
  ];
}

function charts(found) {
  if (!found) return card(null, faint("Nothing has been evaluated yet. Start here, or run ", h("code", {}, "kgrec evaluate"), "."));
  const summary = `Trained on ${count(found.train_events, "event")} and tested on ${number(found.test_events)}: ${found.held_out}.`;
  return [
    h("p", {}, summary),
    found.notes.map((note) => h("p", { class: "warning" }, note)),
    found.segments.filter((segment) => segment.results.length).map((segment) => card(
      segment.name[0].toUpperCase() + segment.name.slice(1),
      faint(`${count(segment.users, "user")}${segment.users < FEW_USERS ? ", too few to rely on" : ""}: ${segment.description}.`),
      h("div", { class: "charts" }, Object.entries(METRICS).map(([metric, title]) => chart(`${title} at ${found.k}`, metric, segment.results))),
      verdicts(segment.gains))),
    found.ratings.length > 0 && card("Error of predicted ratings (RMSE)", found.ratings.map(({ model, rmse }) =>
      bar(model, rmse.toFixed(3), rmse / Math.max(...found.ratings.map((other) => other.rmse), 1)))),
  ];
}

function chart(title, metric, results) {
  const most = Math.max(...results.map((result) => result.metrics[metric].high)) || 1;
  return h("figure", {}, h("figcaption", {}, title), results.map(({ model, graph, metrics }) => {
    const { value, low, high } = metrics[metric];
    const marks = { low: low / most, high: high / most, muted: !graph || model === "popular" };
    return bar(graph ? model : `${model} without graph`, value.toFixed(3), value / most, marks);
  }));
}

function verdicts(gains) {
  const verdict = ({ low, high }) => (low > 0 ? "beats" : high < 0 ? "loses to" : "cannot be told from");
  return gains.map(({ of, over, ndcg }) => faint(`By NDCG, ${of} ${verdict(ndcg)} ${over}.`));
}
