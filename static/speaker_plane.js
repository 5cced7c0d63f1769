// Draws points on an SVG, and finds the one that a click or an arrow key means.
// Each label is one path, so that many thousands of points stay quick.

const COLOURS = 6;
const MARGIN = 14;
// The same shapes, in the same order, as in the report's figure.
const SHAPES = [
  (r) => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
  (r) => `m${-0.9 * r} ${-0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}z`,
  (r) => `m0 ${-1.2 * r}l${1.2 * r} ${2.1 * r}h${-2.4 * r}z`,
  (r) => `m0 ${-1.3 * r}l${1.3 * r} ${1.3 * r}l${-1.3 * r} ${1.3 * r}l${-1.3 * r} ${-1.3 * r}z`,
  (r) => `m0 ${1.2 * r}l${1.2 * r} ${-2.1 * r}h${-2.4 * r}z`,
];
const STAR = "m0 -11l2.9 7l7.6 0.6l-5.8 4.9l1.8 7.4l-6.5 -4l-6.5 4l1.8 -7.4l-5.8 -4.9l7.6 -0.6z";

function drawn(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const seriesPath = (series, starts, radius) =>
  drawn("path", {
    class: `series series-${series % COLOURS}`,
    d: starts.map((start) => `M${start}${SHAPES[series % SHAPES.length](radius)}`).join(""),
  });
const starPath = (start) => drawn("path", { class: "upload", d: `M${start}${STAR}` });

/** A label's marker for the key or, with no series, the upload's. */
export function keyMarker(series) {
  const icon = drawn("svg", { viewBox: "-11 -11 22 22", "aria-hidden": "true" });
  icon.append(series === undefined ? starPath([0, 0]) : seriesPath(series, [[0, 0]], 8));
  return icon;
}

/** Each axis is stretched to fill its side, since with two labels the second is much the shorter. */
function stretch(values, from, to) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const range = values.reduce((a, b) => Math.max(a, b)) - least;
  return (value) => from + (to - from) * (range ? (value - least) / range : 0.5);
}

function cheapest(points, cost) {
  let [best, lowest] = [null, Infinity];
  for (const point of points) if (cost(point) < lowest) [best, lowest] = [point, cost(point)];
  return best;
}

export class Plane {
  constructor(svg, points, labels, upload) {
    const { width, height } = svg.viewBox.baseVal;
    const all = upload ? [...points, upload] : points;
    const across = stretch(all.map(({ x }) => x), MARGIN, width - MARGIN);
    const up = stretch(all.map(({ y }) => y), height - MARGIN, MARGIN);
    this.at = ({ x, y }) => [Math.round(100 * across(x)) / 100, Math.round(100 * up(y)) / 100];
    this.svg = svg;
    this.points = points;
    this.ties = drawn("path", { class: "ties" });
    this.ring = drawn("path", { class: "ring" });
    const radius = Math.min(4.5, Math.max(1, 55 / Math.sqrt(points.length)));
    const starts = (label) => points.filter((point) => point.label === label).map(this.at);
    const series = labels.map((label, index) => seriesPath(index, starts(label), radius));
    svg.replaceChildren(...series, this.ties, ...(upload ? [starPath(this.at(upload))] : []), this.ring);
  }

  mark(point) {
    this.ring.setAttribute("d", point ? `M${this.at(point)}${SHAPES[0](8)}` : "");
  }

  tie(point, neighbours) {
    this.ties.setAttribute("d", neighbours.map((other) => `M${this.at(point)}L${this.at(other)}`).join(""));
  }

  /** The nearest point to a click. A finger need not land on it. */
  clicked({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return cheapest(this.points, (point) => {
      const [px, py] = this.at(point);
      const distance = Math.hypot(px - x, py - y);
      return distance < 2 * MARGIN ? distance : Infinity;
    });
  }

  /** The next point in a direction, preferring those that lie straight ahead. */
  next(from, [dx, dy]) {
    const [x, y] = this.at(from);
    return cheapest(this.points, (point) => {
      const [px, py] = this.at(point);
      const ahead = (px - x) * dx + (py - y) * dy;
      return ahead > 0 ? ahead + 2 * Math.abs((px - x) * dy - (py - y) * dx) : Infinity;
    });
  }
}
