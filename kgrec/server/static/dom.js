// Building the page. A string only ever becomes a text node or an attribute's value, so users' text stays text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened, and false, null and undefined are left out. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child !== false && child != null) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

export const h = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);
export const faint = (...children) => h("p", { class: "faint" }, children);
export const heading = (kind, title, ...more) =>
  h("div", { class: "heading" }, kind && h("p", { class: "kind" }, kind), h("h1", {}, title), more);
export const columns = (main, aside) => h("div", { class: "columns" }, h("div", {}, main), h("aside", {}, aside));

export const address = (page, query = {}) => `#/${page}?${new URLSearchParams(query)}`;
export const itemLink = (id, title) => h("a", { href: address("item", { id }) }, title);
export const entityChip = (iri, ...label) => h("a", { class: "chip entity", href: address("entity", { iri }) }, label);
export const chips = (children) => h("div", { class: "chips" }, children);
export const rows = (children) => h("ul", { class: "rows" }, children.map((row) => h("li", {}, row)));

export const number = (value) => value.toLocaleString("en-GB");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** A bar of length `share`, from 0 to 1, with whiskers or a tick between `low` and `high` if they are given. */
export function bar(label, figure, share, { low, high = low, muted = false } = {}) {
  const at = (value) => `${100 * value}%`;
  const marks = low != null && [
    svg("line", { x1: at(low), x2: at(high), y1: 6, y2: 6 }),
    [low, high].map((end) => svg("line", { x1: at(end), x2: at(end), y1: 1, y2: 11 })),
  ];
  return h("div", { class: muted ? "bar muted" : "bar" }, h("span", {}, label), h("span", {}, figure),
    svg("svg", { height: 12, "aria-hidden": "true" },
      svg("rect", { class: "track", width: "100%", height: 8, y: 2, rx: 4 }),
      svg("rect", { width: at(share), height: 8, y: 2, rx: 4 }), marks));
}

let toastTimer;

export function toast(message, isError = false) {
  const element = fill(document.getElementById("toast"), message);
  element.className = isError ? "shown error" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.className = ""), isError ? 8000 : 2500);
}

/** An event handler that marks its element as busy while it works, and shows its error. */
export const acting = (work) => async (event) => {
  event.preventDefault();
  const element = event.currentTarget;
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await work(element);
  } catch (error) {
    if (error.name !== "AbortError") toast(error.message, true);
  } finally {
    element.ariaBusy = null;
  }
};

/** A placeholder that the content replaces when it arrives, so that a slow part does not hold the page up. */
export function later(promise) {
  const place = h("div", { class: "later" }, faint("Loading…"));
  promise.then((content) => fill(place, content), (error) => fill(place, faint(error.message)));
  return place;
}
