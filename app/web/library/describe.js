// How models and data sets are put into words and pictures, wherever they appear.

import { h } from "../lib/dom.js";
import { dotted, percent, sentence } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { meter } from "../ui/parts.js";

export const SCORE_HINTS = {
  realism: "How much of the gap between the two domains it has closed",
  structure: "How well it keeps the layout of a picture",
};

// The shipped models' training pictures cannot be shown, so their covers are drawn in CSS.
const SHIPPED = {
  horse2zebra: "Horses become zebras",
  zebra2horse: "Zebras become horses",
  aerial2map: "Aerial photos become maps",
  map2aerial: "Maps become aerial photos",
};

export const otherDomain = (domain) => (domain === "A" ? "B" : "A");

export const bandCount = ({ report }, domain) => report.bands[domain].ranges.length;

/** The folder's own name, where it had one. */
export function domainName({ report }, domain) {
  return /^(train[AB]|\w+ halves)$/.test(report.domains[domain]) ? domain : report.domains[domain];
}

/** The data set that a model was trained on here, if it is still there. */
export function datasetOf(model, datasets) {
  return datasets.find((it) => !model.shipped && it.name === model.training?.request.dataset);
}

export function originOf(model, datasets) {
  if (model.shipped) return SHIPPED[model.name] ?? "Ships with Zorse";
  if (!model.training) return dotted("Imported", model.architecture.family);
  const dataset = datasetOf(model, datasets);
  const named = (it) => (dataset && ["A", "B"].includes(it) ? domainName(dataset, it) : it);
  return dotted(`${named(model.source)} → ${named(model.target)}`, model.training.request.dataset);
}

/** Two halves: what goes in, and what comes out. */
export function coverOf(model, datasets, signal) {
  const dataset = datasetOf(model, datasets);
  const hue = Number.parseInt(model.id.slice(0, 4), 16) || 0;
  const half = (domain, number) => {
    if (model.shipped) return h(`span.swatch.${model.name.split("2")[number] || "plain"}`);
    const folder = `train${domain}`;
    if (dataset?.report.samples[folder]?.length) return thumbnail(dataset, folder, 0, signal);
    const look = ["noise", "labels"].includes(domain) ? domain : "plain";
    return h(`span.swatch.${look}`, { vars: { hue: (hue + 70 * number) % 360 } });
  };
  return h("span.cover", { "aria-hidden": "true" }, [model.source, model.target].map(half));
}

export function scoreMeters(scores) {
  const shown = Object.entries(scores).filter(([name]) => name !== "step");
  const row = ([name, value]) => meter(sentence(name), value, percent(value), SCORE_HINTS[name]);
  return shown.length > 0 && h(".meters", shown.map(row));
}
