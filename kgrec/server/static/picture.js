// A picture of a neighbourhood, which grows as its nodes are chosen. Nodes can be dragged, and reached by keyboard.

import { acting, address, fill, h, svg } from "./dom.js";
import { settle } from "./layout.js";

const CHARACTER_WIDTH = 7.5;

/** `around(node)` gives a node's edges as { source, relation, target }, whose ends are { id, kind, label }. */
export function picture(centre, firstEdges, around) {
  const isNarrow = innerWidth < 640;
  const nodes = new Map();
  const edges = new Map();
  const [edgeLayer, nodeLayer] = [svg("g"), svg("g")];
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 20, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" },
    svg("path", { d: "M0 0 8 4 0 8z" }));
  const canvas = svg("svg", { class: "picture", role: "group", "aria-label": `Around ${centre.label}` }, arrow, edgeLayer, nodeLayer);
  const caption = h("p", { class: "faint caption" }, "Choose a node to add its neighbours, or drag it.");

  function nodeFor({ id, kind, label }, near) {
    const key = `${kind} ${id}`;
    if (!nodes.has(key)) {
      const angle = nodes.size * 2.4; // the golden angle, which spreads any number of newcomers evenly
      const node = { id, kind, label, x: near.x + 60 * Math.cos(angle), y: near.y + 60 * Math.sin(angle) };
      nodeLayer.append((node.element = drawn(node)));
      nodes.set(key, node);
    }
    return nodes.get(key);
  }

  function drawn(node) {
    const [characters, longest] = [[...node.label], isNarrow ? 16 : 24];
    const short = characters.length > longest ? `${characters.slice(0, longest - 1).join("")}…` : node.label;
    node.width = CHARACTER_WIDTH * short.length + 16;
    let dragged = 0;
    const choose = acting(async () => {
      const href = node.kind === "item" ? address("item", { id: node.id }) : address("entity", { iri: node.id });
      fill(caption, h("a", { href }, `Open “${node.label}”`));
      for (const other of nodes.values()) other.element.classList.toggle("chosen", other === node);
      grow(node, await around(node));
    });
    return svg("g", {
      class: `node ${node.kind}`, role: "button", tabindex: 0, "aria-label": node.label,
      onclick: (event) => dragged < 4 && choose(event),
      onkeydown: (event) => ["Enter", " "].includes(event.key) && choose(event),
      onpointerdown: (event) => {
        dragged = 0;
        event.currentTarget.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => {
        if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
        dragged += Math.hypot(event.movementX, event.movementY);
        const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
        Object.assign(node, { x, y });
        place();
      },
    }, svg("title", {}, node.label),
    node.kind === "item" ? svg("rect", { x: -8, y: -9, width: 16, height: 18, rx: 3 }) : svg("circle", { r: 10 }),
    svg("text", { y: 26 }, short));
  }

  function grow(from, more) {
    for (const edge of more) {
      const [source, target] = [nodeFor(edge.source, from), nodeFor(edge.target, from)];
      const key = JSON.stringify([source.id, target.id].sort());
      if (edges.has(key)) continue;
      const line = svg("line", { "marker-end": edge.relation && "url(#arrow)", class: !edge.relation && "tie" });
      const text = svg("text", { class: "relation" }, edge.relation);
      edgeLayer.append(line, text);
      edges.set(key, { source, target, relation: edge.relation, line, text });
    }
    settle([...nodes.values()], [...edges.values()], isNarrow ? 0.8 : 1.35);
    place();
    const [xs, ys] = ["x", "y"].map((axis) => [...nodes.values()].map((node) => node[axis]));
    const span = (values, margin, least) => {
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const size = Math.max(high - low + 2 * margin, least);
      return [(low + high - size) / 2, size];
    };
    const [[left, width], [top, height]] = [span(xs, isNarrow ? 60 : 90, 340), span(ys, 36, 440)];
    canvas.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
  }

  function place() {
    for (const { element, x, y } of nodes.values()) element.setAttribute("transform", `translate(${x} ${y})`);
    for (const { source, target, line, text } of edges.values()) {
      Object.entries({ x1: source.x, y1: source.y, x2: target.x, y2: target.y }).forEach((pair) => line.setAttribute(...pair));
      text.setAttribute("transform", `translate(${(source.x + target.x) / 2} ${(source.y + target.y) / 2})`);
    }
  }

  const first = nodeFor(centre, { x: 0, y: 0 });
  first.element.classList.add("chosen");
  grow(first, firstEdges);
  return [canvas, caption];
}
