// The data sets as cards, and the view of one.

import { get, listAll, path } from "../api.js";
import { h } from "../lib/dom.js";
import { dotted, moment, whole } from "../lib/format.js";
import { go, link, refresh } from "../lib/route.js";
import { askToDelete } from "../ui/action.js";
import { commands } from "../ui/command.js";
import { backLink, button, heading, iconButton, linkButton, panel, toast } from "../ui/parts.js";
import { classesOf, domainPanel, findings, thumbnails } from "./report.js";
import { askToRun } from "./run.js";
import { datasetUpload } from "./upload.js";

function deleteButton({ name }, done) {
  const consequence = "Its models stay, but they can no longer be trained further.";
  const deleted = () => {
    toast(`Deleted ${name}`);
    done();
  };
  return iconButton("trash", "Delete", () =>
    askToDelete(name, consequence, path`datasets/${name}`, deleted),
  );
}

function summaryOf({ report }) {
  return dotted(
    `${whole(report.counts.trainA)} + ${whole(report.counts.trainB)} pictures`,
    report.paired && "paired",
    ["A", "B"].some((domain) => classesOf(report, domain).length > 1) && "labelled",
  );
}

function card(dataset, signal) {
  const { name } = dataset;
  const half = (domain) => h("span.quarters", thumbnails(dataset, domain, 4, signal));
  return h(
    "article.card",
    { "aria-label": name },
    h("span.cover", { "aria-hidden": "true" }, half("A"), half("B")),
    h(".words", h("h3", name), h("small", summaryOf(dataset))),
    h(
      "footer",
      linkButton("Train", link("train", { dataset: name })),
      linkButton("Report", link(`datasets/${name}`), { look: "quiet" }),
      deleteButton(dataset, refresh),
    ),
  );
}

export async function datasetsView({ signal }) {
  const datasets = await listAll("datasets", signal);
  const added = (dataset) => go(`datasets/${dataset.name}`);
  const upload = datasetUpload(
    datasets.map((it) => it.name),
    added,
    signal,
  );
  return [
    heading("Data sets", "Two kinds of picture. A model learns to turn one into the other."),
    datasets.length > 0 &&
      h(
        ".cards",
        datasets.map((it) => card(it, signal)),
      ),
    panel(datasets.length ? "Add a data set" : "Add your first data set", upload),
  ];
}

export async function datasetView({ id, signal }) {
  const call = { path: path`datasets/${id}` };
  const [dataset, models] = await Promise.all([get(call.path, signal), listAll("models", signal)]);
  return [
    backLink("Data sets", link("datasets")),
    heading(
      dataset.name,
      dotted(summaryOf(dataset), `added ${moment(dataset.created_at)}`),
      linkButton("Train on it", link("train", { dataset: id }), { look: "primary", icon: "train" }),
      button("Run a model on it", () => askToRun(models, [dataset])),
      deleteButton(dataset, () => go("datasets")),
    ),
    panel(
      "Report",
      h(
        ".pair.plain",
        ["A", "B"].map((domain) => domainPanel(dataset, domain, signal)),
      ),
      findings(dataset),
    ),
    commands(call),
  ];
}
