// A line chart over training steps. Its legend gives the last values, or those under the pointer.

import { fill, h, setVars } from "../lib/dom.js";
import { figure, whole } from "../lib/format.js";

const MAX_POINTS = 120;
const DOTTED_POINTS = 12; // Up to so many are marked one by one.
const COLOURS = 6;

export const seriesColour = (number) => `var(--series-${number % COLOURS})`;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** A long run is averaged in groups, which also calms its noise. */
function thinned(points) {
  const size = Math.ceil(points.length / MAX_POINTS);
  const groups = [];
  for (let start = 0; start < points.length; start += size) {
    const group = points.slice(start, start + size);
    groups.push([group.at(-1)[0], mean(group.map(([, value]) => value))]);
  }
  return groups;
}

const nearest = (points, step) =>
  points.reduce((best, it) => (Math.abs(it[0] - step) < Math.abs(best[0] - step) ? it : best));

/** Each line is { name, points: [[step, value]], colour }. `range` widens the value axis. */
export function chart(title, allLines, range = []) {
  const lines = allLines
    .map((line, number) => ({
      colour: seriesColour(number),
      ...line,
      points: thinned(line.points),
    }))
    .filter((line) => line.points.length);
  const points = lines.flatMap((line) => line.points);
  const values = [...range, ...points.map(([, value]) => value)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const steps = points.map(([step]) => step);
  const last = Math.max(...steps);
  const first = Math.min(...steps) < last ? Math.min(...steps) : 0;
  const along = (step) => (step - first) / (last - first || 1);
  const place = ([step, value]) =>
    `${100 * along(step)} ${high > low ? (100 * (high - value)) / (high - low) : 50}`;

  const paths = lines.map(({ points, colour }) => {
    const dots = points.length <= DOTTED_POINTS && points.map((it) => `M${place(it)}h0`).join("");
    const line = `M${points.map(place).join("L")}`;
    const vars = { colour };
    return [h("path", { d: line, vars }), dots && h("path.dots", { d: dots, vars })];
  });
  const shape = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };
  const plot = h(".plot", h("svg", { ...shape, role: "img", "aria-label": title }, paths));
  const legend = h(".legend");
  const position = h("span");

  function read(step) {
    const entry = ({ name, colour, points }) =>
      h(
        "span",
        { vars: { colour } },
        name && [h("i"), name],
        h("b", figure(nearest(points, step)[1])),
      );
    fill(legend, lines.map(entry));
    position.textContent = `step ${whole(nearest(points, step)[0])}`;
    setVars(plot, { at: along(nearest(points, step)[0]) });
  }
  plot.onpointermove = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    read(first + ((last - first) * (clientX - left)) / width);
  };
  plot.onpointerleave = () => read(last);
  read(last);

  return h(
    "figure.chart",
    h("figcaption", h("h3", title), legend),
    h(".values", h("span", figure(high)), h("span", figure(low))),
    plot,
    h(".steps", h("span", whole(first)), position),
  );
}
