// The frame, and which page the address names. A page is a function of its query, and of a signal that it has been left.

import { get, session } from "./api.js";
import { address, card, faint, fill, h, heading } from "./dom.js";
import entity from "./pages/entity.js";
import evaluation from "./pages/evaluation.js";
import home from "./pages/home.js";
import item from "./pages/item.js";
import jobs from "./pages/jobs.js";
import list from "./pages/list.js";
import people from "./pages/people.js";
import portraits from "./pages/portraits.js";
import search from "./pages/search.js";
import signIn from "./pages/sign-in.js";

const PAGES = new Map(Object.entries({ "": home, search, item, entity, list, people, portraits, evaluation, jobs }));
const ADMIN_MENU = { "": "Explore", people: "People", portraits: "Portraits", evaluation: "Evaluation", jobs: "Jobs" };
const USER_MENU = { "": "Explore", list: "For you" };

const main = document.querySelector("main");
const searchForm = document.getElementById("search");
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, name = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  main.ariaBusy = "true";
  let content;
  let isSignedIn = true;
  try {
    Object.assign(session, await get("session"));
    if (!PAGES.has(name)) throw new Error("There is no such page.");
    content = await PAGES.get(name)(Object.fromEntries(new URLSearchParams(query)), signal);
  } catch (error) {
    isSignedIn = error.status !== 401;
    content = isSignedIn ? [heading(null, "This page cannot be shown"), card(null, faint(error.message))] : signIn(show);
  }
  if (signal.aborted) return;
  drawFrame(name, isSignedIn);
  fill(main, content).ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · kgrec`;
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function drawFrame(current, isSignedIn) {
  const menu = Object.entries(session.user === null ? ADMIN_MENU : USER_MENU);
  const links = menu.map(([name, title]) => h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, title));
  fill(document.querySelector("nav"), isSignedIn && [links, h("a", { href: "docs" }, "API")]);
  searchForm.hidden = !isSignedIn;
  if (current !== "search") searchForm.reset();

  const { viewer } = session;
  const stopViewing = () => {
    sessionStorage.removeItem("viewer");
    if (current === "list") location.hash = "#/people";
    else show();
  };
  const signOut = () => {
    sessionStorage.clear();
    show();
  };
  fill(document.getElementById("viewer"), isSignedIn && [
    viewer !== null && h("span", { class: "chip person" },
      h("a", { href: address("list", { id: viewer }) }, session.user === null && h("span", { class: "wide-only" }, "Viewing as "), h("b", {}, viewer)),
      session.user === null && h("button", { "aria-label": `Stop viewing as ${viewer}`, onclick: stopViewing }, "×")),
    session.tokens && h("button", { class: "quiet", onclick: signOut }, "Sign out"),
  ]);
}

searchForm.addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = address("search", new FormData(searchForm));
});
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    searchForm.elements.text.focus();
  }
});
addEventListener("hashchange", show);
show();
