// Samples of the models that draw from noise.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { imageOf } from "../lib/pictures.js";
import { debounced } from "../lib/tasks.js";
import { commands } from "../ui/command.js";
import { field, number, select, valuesOf } from "../ui/fields.js";
import { button } from "../ui/parts.js";
import { Viewer } from "../ui/viewer.js";
import { loadStudio, noModels, studioLayout } from "./layout.js";
import { tiles } from "./tiles.js";

const DOMAINS = [["", "The model’s own"], "A", "B", ["both", "Both, side by side"]];

function sampling(values, viewer) {
  return {
    busy: "Drawing…",
    call: (model) => ({
      path: "generate",
      // Only a model that also translates knows two domains.
      json: { model: model.name, ...values, domain: knowsBoth(model) ? values.domain : undefined },
      saveAs: `${model.name}-${values.seed ?? 0}.png`,
    }),
    async show(blob, _, signal) {
      const sheet = await imageOf(blob, "The samples", signal);
      sheet.classList.add("blocky");
      return { content: viewer.frame(null, sheet), summary: count(values.count ?? 1, "sample") };
    },
  };
}

const knowsBoth = (model) => model.uses.includes("translate");

export async function generateView({ query, signal }) {
  const studio = await loadStudio("generate", query, signal);
  if (!studio.models.length) return noModels();
  const [viewer, command] = [new Viewer(), commands()];
  const showTiles = tiles(viewer.element, signal);
  const seed = number("seed", { value: 0, min: 0 });
  const domain = field("Domain", select("domain", DOMAINS));
  const settings = h(
    "section.settings.stack",
    { oninput: debounced(restart, 200) },
    field("Samples", number("count", { value: 16, min: 1 })),
    field("Seed", seed, "The same seed gives the same pictures."),
    domain,
  );
  let task;

  function update() {
    domain.hidden = !studio.chosen.some(knowsBoth);
    showTiles(studio.chosen, task);
    command.show(...studio.chosen.map(task.call));
  }
  function restart() {
    task = sampling(valuesOf(settings), viewer);
    update();
  }
  function drawOthers() {
    seed.value = Number(seed.value) + 1;
    restart();
  }

  restart();
  const toolbar = h(
    ".toolbar",
    button("Draw others", drawOthers, { icon: "train" }),
    viewer.controls,
  );
  const stage = h(
    "section.stage",
    { "aria-label": "Result" },
    toolbar,
    h(".content", viewer.element),
  );
  return studioLayout(studio, { stage, below: command, settings, onChoose: update, signal });
}
