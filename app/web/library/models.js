// The models as cards: try, score, export, delete, and import more.

import { listAll, path } from "../api.js";
import { fill, h } from "../lib/dom.js";
import { acceptAnywhere, pick } from "../lib/files.js";
import { count, dotted, duration, freeName, stem, whole } from "../lib/format.js";
import { link, refresh } from "../lib/route.js";
import { ask, askToDelete, openDialog } from "../ui/action.js";
import { commandLine, commands } from "../ui/command.js";
import { field, nameField, scaleField, select, sizeField } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import {
  button,
  disclosure,
  facts,
  heading,
  iconButton,
  linkButton,
  notice,
  toast,
} from "../ui/parts.js";
import { coverOf, originOf, scoreMeters } from "./describe.js";
import { askToRun } from "./run.js";

const ABILITIES = { translate: "Translates", predict: "Labels", generate: "Generates" };

function askToImport(file, models) {
  const name = freeName(
    stem(file.name),
    models.map((model) => model.name),
    "imported",
  );
  ask(`Import ${file.name}`, {
    label: "Import",
    busy: "Reading the network…",
    uploads: true,
    content: [nameField("Name", name), disclosure("More settings", scaleField(), sizeField())],
    call: (values) => ({ path: "models", form: { ...values, file } }),
    done(model) {
      toast(`Imported ${model.name}`);
      refresh();
    },
  });
}

function askToExport({ name, uses }) {
  const formats = [["safetensors", "Safetensors, for any Zorse"]];
  if (!uses.includes("generate")) formats.push(["onnx", "ONNX, for other programs"]);
  ask(`Export ${name}`, {
    label: "Download",
    icon: "download",
    busy: "Preparing the file…",
    content: field("Format", select("format", formats)),
    call: ({ format }) => ({
      path: path`models/${name}/export?format=${format}`,
      saveAs: `${name}.${format}`,
    }),
  });
}

function showDetails(model, datasets) {
  const { name, architecture, training, uses } = model;
  const rows = [
    ["Network", architecture.family],
    ["Classes", architecture.classes?.join(", ")],
    ["Scale", `${model.scale}, at ${model.size} px`],
    ["Data set", training?.request.dataset],
    ["Method", training && `${training.request.method}, ${training.request.recipe} recipe`],
    ["Training", training && dotted(count(training.steps, "step"), duration(training.seconds))],
    ["Best step", training?.best_step && whole(training.best_step)],
    ["Credits", model.credits.length && model.credits.map((line) => h("p", line))],
  ];
  openDialog(name, (close) => {
    const run = () => {
      close();
      askToRun([model], datasets);
    };
    const canRun = datasets.length > 0 && uses.some((use) => use !== "generate");
    return h(
      ".stack",
      scoreMeters(model.scores),
      facts(rows),
      canRun && h(".row", button("Score or run on a data set", run)),
      commands({ path: path`models/${name}` }),
      training?.command && disclosure("How to train it again", commandLine(training.command)),
    );
  });
}

function card(model, datasets, signal) {
  const { name, uses } = model;
  const remove = () =>
    askToDelete(name, "Its checkpoints and earlier versions go too.", path`models/${name}`, () => {
      toast(`Deleted ${name}`);
      refresh();
    });
  return h(
    "article.card",
    { "aria-label": name },
    coverOf(model, datasets, signal),
    h(
      ".row.abilities",
      uses.map((use) => h("span.tag", ABILITIES[use])),
    ),
    h(".words", h("h3", name), h("small", originOf(model, datasets)), scoreMeters(model.scores)),
    h(
      "footer",
      linkButton("Try", link(uses[0], { model: name })),
      button("Details", () => showDetails(model, datasets), { look: "quiet" }),
      iconButton("download", "Export", () => askToExport(model)),
      !model.shipped && iconButton("trash", "Delete", remove),
    ),
  );
}

export async function modelsView({ signal }) {
  const [models, datasets] = await Promise.all(
    ["models", "datasets"].map((it) => listAll(it, signal)),
  );
  const status = h(".status");
  function receive(items) {
    fill(status, items.length !== 1 && notice("error", "Drop one model file at a time."));
    if (items.length === 1) askToImport(items[0].file, models);
  }
  acceptAnywhere(receive, signal);

  const cards = (shipped) =>
    models.filter((it) => it.shipped === shipped).map((it) => card(it, datasets, signal));
  const importer = h(
    "button.dropzone",
    { type: "button", onclick: () => pick({}, receive) },
    icon("upload"),
    h("b", "Import a model"),
    h("small", "Drop a .pth from CycleGAN, pix2pix or CUT, or a Zorse .safetensors"),
  );
  const train = linkButton("Train a model", link("train"), { look: "primary", icon: "train" });
  return [
    heading("Models", "Scores are measured on pictures that the model has not trained on.", train),
    h("section.stack", h("h2", "Yours"), status, h(".cards", importer, cards(false))),
    h("section.stack", h("h2", "Shipped with Zorse"), h(".cards", cards(true))),
  ];
}
