// Carry the eye from one drawing of the tree to the next: nodes that stay slide to their new places.

const TIMING = { duration: 180, easing: "ease-out" };
const MOST_NODES = 64;
const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)");

/** Run `replace`, which puts a new drawing in `canvas` and returns it, and move its nodes from where they were. */
export function withMotion(canvas, replace) {
  const before = places(canvas);
  const svg = replace();
  const after = places(canvas);
  if (prefersStillness.matches || !before.size || !after.size) return;
  const scale = svg.getScreenCTM().a;
  let moved = false;
  for (const [id, { node, x, y }] of after) {
    const old = before.get(id);
    const [dx, dy] = old ? [(old.x - x) / scale, (old.y - y) / scale] : [0, 0];
    if (Math.hypot(dx, dy) > 1) {
      node.animate({ translate: [`${dx}px ${dy}px`, "0 0"] }, TIMING);
      moved = true;
    }
    if (!old) node.animate({ opacity: [0, 1] }, TIMING);
  }
  if (moved)
    for (const edge of svg.querySelectorAll(".edge"))
      edge.animate({ opacity: [0.15, 1] }, { ...TIMING, easing: "ease-in" });
}

function places(canvas) {
  const nodes = [...canvas.querySelectorAll(".node")];
  const place = (node) => {
    const { e: x, f: y } = node.getScreenCTM();
    return [node.dataset.node, { node, x, y }];
  };
  return new Map(nodes.length > MOST_NODES ? [] : nodes.map(place));
}
