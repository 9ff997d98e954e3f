// Where a picture's nodes go. Each has x, y and the width of its label.

const EDGE_LENGTH = 130;
const ROW_HEIGHT = 56;
const RELATION_WIDTH = 60;
const STEPS = 300;

/** Fruchterman and Reingold's layout: nodes repel and edges pull, in ever smaller moves. `stretch` widens it. */
export function settle(nodes, edges, stretch) {
  const pairs = nodes.flatMap((a, at) => nodes.slice(0, at).map((b) => [a, b]));
  for (let step = STEPS; step > 0; step--) {
    const moves = new Map(nodes.map((node) => [node, { x: -0.2 * node.x / stretch, y: -0.2 * node.y * stretch }]));
    const push = (a, b, force) => {
      const [x, y] = [(a.x - b.x) / stretch, a.y - b.y];
      const distance = Math.max(Math.hypot(x, y), 1);
      for (const [node, sign] of [[a, 1], [b, -1]]) {
        moves.get(node).x += sign * force(distance) * x / distance;
        moves.get(node).y += sign * force(distance) * y / distance;
      }
    };
    for (const [a, b] of pairs) push(a, b, (distance) => EDGE_LENGTH ** 2 / 3 / distance);
    for (const { source, target } of edges) push(source, target, (distance) => -(distance ** 2) / EDGE_LENGTH);
    for (const [node, { x, y }] of moves) {
      const share = Math.min(1, 20 * step / STEPS / (Math.hypot(x, y) || 1));
      node.x += share * x;
      node.y += share * y;
    }
    for (const { source, target } of edges.filter((edge) => edge.relation)) {
      const label = { x: (source.x + target.x) / 2, y: (source.y + target.y) / 2, width: RELATION_WIDTH };
      for (const node of nodes) if (node !== source && node !== target) separate(node, { ...label });
    }
    for (const [a, b] of pairs) separate(a, b);
  }
}

/** Moves two nodes whose labels overlap apart, the shorter way. */
function separate(a, b) {
  const overlap = { x: (a.width + b.width) / 2 - Math.abs(a.x - b.x), y: ROW_HEIGHT - Math.abs(a.y - b.y) };
  if (overlap.x <= 0 || overlap.y <= 0) return;
  const axis = overlap.x < overlap.y ? "x" : "y";
  const move = (a[axis] < b[axis] ? -1 : 1) * overlap[axis] / 2;
  a[axis] += move;
  b[axis] -= move;
}
