// A data set's report: both domains with their pictures, and what was found on arrival.

import { h } from "../lib/dom.js";
import { count, dotted, whole } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { disclosure, notice } from "../ui/parts.js";
import { bandCount, domainName } from "./describe.js";

const LISTED_CLASSES = 12;
const FINDINGS = [
  ["skipped", "skipped_count", "left out", (it) => `${it.file}: ${it.reason}`],
  ["test_in_train", "test_in_train_count", "found in both training and test", sameAs],
  ["duplicates", "duplicate_count", "kept although repeated", sameAs],
  ["blank", "blank_count", "kept although blank", (file) => file],
];

function sameAs({ file, same_as }) {
  return `${file} is the same as ${same_as}`;
}

export const classesOf = ({ classes }, domain) =>
  Object.keys(classes[`train${domain}_masks`] ?? classes[`train${domain}`] ?? {});

export function thumbnails(dataset, domain, most, signal) {
  const names = dataset.report.samples[`train${domain}`] ?? [];
  return names
    .slice(0, most)
    .map((_, number) => thumbnail(dataset, `train${domain}`, number, signal));
}

export function domainPanel(dataset, domain, signal) {
  const { report } = dataset;
  const { smallest, largest } = report.sizes[`train${domain}`];
  const [bands, { bits }] = [bandCount(dataset, domain), report.bands[domain]];
  const [tests, classes] = [report.counts[`test${domain}`], classesOf(report, domain)];
  const name = domainName(dataset, domain);
  const more = classes.length > LISTED_CLASSES ? ", …" : "";
  const about = dotted(
    [...new Set([smallest, largest].map((size) => size.join(" × ")))].join(" to "),
    { 1: "grey", 3: "colour" }[bands] ?? `${bands} bands`,
    bits > 8 && `${bits} bits`,
    report.classes[`train${domain}_masks`] && "with masks",
  );
  const numbers = dotted(
    count(report.counts[`train${domain}`], "picture"),
    tests && `${whole(tests)} to test`,
  );
  return h(
    "section.domain",
    h("header", h("h3", name === domain ? `Domain ${domain}` : name), h("small", numbers)),
    h(".mosaic", thumbnails(dataset, domain, 8, signal)),
    h("small", about),
    classes.length > 1 &&
      h("small", `Classes: ${classes.slice(0, LISTED_CLASSES).join(", ")}${more}`),
  );
}

export function findings({ report }) {
  const found = FINDINGS.filter(([, total]) => report[total]).map(([list, total, words, line]) => {
    const unlisted = report[total] - report[list].length;
    const lines = [...report[list].map(line), unlisted > 0 && `and ${whole(unlisted)} more`];
    const files = h(
      "ul.files",
      { tabindex: 0 },
      lines.map((text) => text && h("li", text)),
    );
    const summary = `${count(report[total], "file")} ${words}`;
    return notice(list === "skipped" ? "warning" : "info", disclosure(summary, files));
  });
  const scans =
    report.scans && notice("info", "These are scans, so training reads them in windows.");
  const clean = !found.length && h("p.muted", "Every picture was checked, and can be used.");
  return [found, scans, clean];
}
