// The scores of finished jobs, in words that say what they mean.

import { h } from "../lib/dom.js";
import { figure, percent, sentence } from "../lib/format.js";
import { disclosure, meter, table } from "../ui/parts.js";

const share = (value) => percent(value, 1);

/** By name: the label, how it is written, and 1 if higher is better or -1 if lower is. */
export const MEASURES = {
  realism: ["Realism", share, 1],
  structure: ["Structure", share, 1],
  accuracy: ["Accuracy", share, 1],
  class_accuracy: ["Accuracy per class", share, 1],
  mean_iou: ["Mean IoU", share, 1],
  label_survival: ["Labels that survive translation", share, 1],
  fid: ["FID", figure, -1],
  kid: ["KID", figure, -1],
  dinov2_distance: ["DINOv2 distance", figure, -1],
  boundary: ["Boundaries kept", figure, 1],
  rmse: ["RMSE", figure, -1],
  within_5: ["Pixels within 5 levels", share, 1],
  within_10: ["Pixels within 10 levels", share, 1],
  pixel_change: ["Change in levels", figure, 0],
};

// In the order of their training, so that the last one present is the one that is served.
const TASK_NETWORKS = {
  source_only: "Without adaptation",
  pixel_only: "With translated pictures",
  pixel_feature: "With aligned features too",
  adapted: "With adaptation",
};

const networksOf = (metrics) => Object.keys(TASK_NETWORKS).filter((name) => metrics[name]);

export const written = (name, value) => (value === undefined ? null : MEASURES[name][1](value));

export function measureLabel(name) {
  const [label, , better] = MEASURES[name];
  return [label, better !== 0 && h("small", better > 0 ? "higher is better" : "lower is better")];
}

/** A job's own scores by name, whatever its kind. */
export function scoresOf({ result, request }) {
  const metrics = result?.metrics ?? {};
  return {
    ...metrics,
    ...metrics.held_out?.[request.name],
    ...metrics[networksOf(metrics).at(-1)],
  };
}

/** Each column is [heading, scores by name]. */
function scoreTable(label, columns) {
  const names = Object.keys(MEASURES).filter((name) => name in columns.at(-1)[1]);
  const cell = (name, { [name]: value, [`${name}_interval`]: interval }) => [
    written(name, value) ?? "–",
    interval && h("small", { title: "95% interval" }, interval.map(figure).join(" to ")),
  ];
  const row = (name) => [measureLabel(name), ...columns.map(([, scores]) => cell(name, scores))];
  return table(label, ["", ...columns.map(([heading]) => heading)], names.map(row));
}

function perClass(iou) {
  const meters = Object.entries(iou).map(([name, value]) => meter(name, value));
  return disclosure("Overlap with the labels (IoU), by class", h(".meters", meters));
}

/** Of a training job's task networks, or nothing if it has none. */
export function accuracies(metrics) {
  const networks = networksOf(metrics);
  const survival = metrics.label_survival;
  if (!networks.length && survival === undefined) return null;
  const bar = (name) =>
    meter(TASK_NETWORKS[name], metrics[name].accuracy, share(metrics[name].accuracy));
  const columns = networks.map((name) => [TASK_NETWORKS[name], metrics[name]]);
  return [
    networks.length
      ? [
          h("p.muted", "How often the task network is right on the target’s test pictures."),
          h(".meters.large", networks.map(bar)),
          disclosure("All scores", scoreTable("Task network scores", columns)),
          perClass(metrics[networks.at(-1)].iou),
        ]
      : h("p.muted", "The target has no labelled test pictures, so its accuracy is unknown."),
    survival !== undefined && h("p.muted", `${share(survival)} of the labels survive translation.`),
  ];
}

/** Of an evaluation or a predict job, beside the floors that come with them. */
export function metricsTable(metrics) {
  const floors = ["untranslated", "constant_colour"].filter((name) => metrics[name]);
  const columns = [
    ...floors.map((name) => [sentence(name), metrics[name]]),
    ["This model", metrics],
  ];
  const isScored = Object.keys(MEASURES).some((name) => name in metrics);
  return isScored && [scoreTable("Scores", columns), metrics.iou && perClass(metrics.iou)];
}
