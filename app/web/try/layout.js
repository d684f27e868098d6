// The frame that translating, labelling and generating share: a stage, and models beside it.

import { get, listAll, path } from "../api.js";
import { h } from "../lib/dom.js";
import { link, remember } from "../lib/route.js";
import { coverOf, originOf } from "../library/describe.js";
import { checkbox } from "../ui/fields.js";
import { emptyState, heading, linkButton } from "../ui/parts.js";

const DEFAULT_MODEL = "horse2zebra";
const USES = {
  translate: ["Translate", "Turn a picture, a folder or a video into something else."],
  predict: ["Label", "Ask a task network what a picture shows."],
  generate: ["Generate", "Draw new pictures from noise."],
};
const lastChosen = {};

/** What the views need to know: the models that have this use, and those that are chosen. */
export async function loadStudio(use, query, signal) {
  const [all, datasets] = await Promise.all(
    ["models", "datasets"].map((it) => listAll(it, signal)),
  );
  const isListed = (name) => all.some((model) => model.name === name);
  const asked = query.getAll("model");
  // Checkpoints are served, but not listed.
  const unlisted = asked.filter((name) => !isListed(name));
  const checkpoints = await Promise.all(unlisted.map((name) => get(path`models/${name}`, signal)));
  const wanted = asked.length ? asked : (lastChosen[use] ?? []);
  // The chosen ones first, so that they are in view; then the default, then the user's own.
  const rank = ({ name, shipped }) =>
    [wanted.includes(name), name === DEFAULT_MODEL, !shipped, true].indexOf(true);
  const models = [...checkpoints, ...all]
    .filter((model) => model.uses.includes(use))
    .sort((one, other) => rank(one) - rank(other));
  const chosen = models.filter((model) => wanted.includes(model.name));
  const uses = Object.keys(USES).filter((it) => all.some((model) => model.uses.includes(it)));
  return { use, uses, models, datasets, chosen: chosen.length ? chosen : models.slice(0, 1) };
}

export function noModels() {
  const text = "Train one on a data set of your own, and it appears here.";
  const train = linkButton("Train a model", link("train"), { look: "primary" });
  return emptyState("models", "No model can do this yet", text, train);
}

function picker(studio, onChoose, signal) {
  const { use, models, datasets } = studio;
  const several = checkbox("Compare", { checked: studio.chosen.length > 1, onchange: setKind });
  const boxes = models.map((model) =>
    h("input", { name: "model", value: model.name, onchange: choose }),
  );

  function mark() {
    boxes.forEach((box, number) => {
      box.type = several.control.checked ? "checkbox" : "radio";
      box.checked = studio.chosen.includes(models[number]);
    });
    lastChosen[use] = studio.chosen.map((model) => model.name);
  }
  function change(chosen) {
    if (chosen.length) studio.chosen = chosen;
    mark();
    remember(use, { model: lastChosen[use] });
    onChoose();
  }
  function choose() {
    change(models.filter((_, number) => boxes[number].checked));
  }
  function setKind() {
    change(studio.chosen.slice(0, 1));
  }
  mark();

  const cards = models.map((model, number) => {
    const words = h("span", h("b", model.name), h("small", originOf(model, datasets)));
    return h("label.choice", coverOf(model, datasets, signal), words, boxes[number]);
  });
  const list = h(".choices", { role: "group", "aria-label": "Model" }, cards);
  return h("section.picker", h("header", h("h2", "Model"), models.length > 1 && several), list);
}

export function studioLayout(studio, { stage, below, settings, onChoose, signal }) {
  const tab = (use) =>
    h("a", { href: link(use), "aria-current": use === studio.use && "page" }, USES[use][0]);
  const tabs =
    studio.uses.length > 1 && h("nav.tabs", { "aria-label": "Use" }, studio.uses.map(tab));
  const side = h("aside.stack", picker(studio, onChoose, signal), settings);
  return [heading(...USES[studio.use], tabs), h(".studio", stage, side, h(".below.stack", below))];
}
