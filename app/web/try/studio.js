// The views that take a picture and answer at once: translate, and label.

import { fill, h } from "../lib/dom.js";
import { acceptAnywhere, isArchive, isVideo } from "../lib/files.js";
import { anyImageOf } from "../lib/pictures.js";
import { debounced, latestOnly } from "../lib/tasks.js";
import { commands } from "../ui/command.js";
import { notice } from "../ui/parts.js";
import { Viewer } from "../ui/viewer.js";
import { batch } from "./batch.js";
import { loadStudio, noModels, studioLayout } from "./layout.js";
import { prediction } from "./prediction.js";
import { examples, sourceButtons, welcome } from "./sources.js";
import { tiles } from "./tiles.js";
import { translateSettings, translation } from "./translation.js";

const JOB_FROM_BYTES = 100e6; // Not worth uploading just to be told that it must be a job.
const SETTLE_MS = 200;

// What is on the stage stays while the user looks at another view.
const kept = { file: null, batch: null, settings: {} };

const needsJob = ([{ file }, ...others]) =>
  others.length > 0 || isArchive(file) || isVideo(file) || file.size > JOB_FROM_BYTES;

async function studioView(use, { query, signal }) {
  const studio = await loadStudio(use, query, signal);
  if (!studio.models.length) return noModels();
  const translates = use === "translate";
  const settings = translates ? translateSettings(kept.settings) : null;
  const [viewer, command, status] = [new Viewer(), commands(), h(".status")];
  const content = h(".content");
  const offered = examples(receive, signal);
  const toolbar = h(".toolbar", h(".row", sourceButtons(translates, receive)), viewer.controls);
  const nextSignal = latestOnly(signal);
  let input; // { file, before, task, showTiles } while one picture is on the stage

  function receive(items) {
    fill(status);
    if (!items.length) fill(status, notice("error", "There are no files in that folder."));
    else if (!needsJob(items)) showPicture(items[0].file);
    else if (translates) showBatch(items);
    else {
      const remedy = "To label many, add them as a data set and run the model on that.";
      fill(status, notice("error", `A task network takes one picture at a time. ${remedy}`));
    }
  }

  function showPicture(file) {
    const own = nextSignal();
    kept.batch?.dismiss();
    Object.assign(kept, { file, batch: null });
    const before = anyImageOf(file, "Your picture", own);
    input = { file, before, showTiles: tiles(viewer.element, own) };
    viewer.reset();
    show(viewer.element);
    restart();
  }

  function showBatch(items) {
    nextSignal();
    kept.batch?.dismiss();
    input = kept.file = null;
    kept.batch = batch(items, studio.chosen, kept.settings);
    show(kept.batch.element);
    update();
  }

  function show(element) {
    fill(content, element);
    toolbar.hidden = element.matches(".welcome");
    viewer.controls.hidden = !input;
    // On a phone, the examples are below the fold.
    if (content.getBoundingClientRect().top < 0) scrollTo({ top: 0, behavior: "smooth" });
  }

  function restart() {
    if (input) {
      const { file, before } = input;
      input.task = {
        ...(translates ? translation : prediction)({
          file,
          before,
          viewer,
          settings: kept.settings,
        }),
        subject: file.name,
        placeholder: async () => (await before) && viewer.frame(await before),
        // The API names this header when a file takes too long to wait for.
        rescue(error) {
          const isSlow = translates && error.message.includes("respond-async");
          if (isSlow) showBatch([{ file, path: file.name }]);
          return isSlow;
        },
      };
    }
    update();
  }

  function update() {
    offered.offerFor(studio.chosen[0], studio.datasets);
    input?.showTiles(studio.chosen, input.task);
    command.show(...(input ? studio.chosen.map((model) => input.task.call(model)) : []));
    if (translates) kept.batch?.offer(studio.chosen, kept.settings);
  }

  const restartSoon = debounced(restart, SETTLE_MS);
  settings?.element.addEventListener("input", ({ target }) => {
    if (!target.validity.valid) return; // such as the 1 on the way to 128
    kept.settings = settings.values();
    restartSoon();
  });
  settings?.element.addEventListener("change", ({ target }) => target.reportValidity());
  acceptAnywhere(receive, signal);

  if (kept.file) showPicture(kept.file);
  else {
    show((translates && kept.batch?.element) || welcome(translates, receive, offered.takePhoto));
    update();
  }
  return studioLayout(studio, {
    stage: h("section.stage", { "aria-label": "Result" }, toolbar, status, content),
    below: [offered.element, command],
    settings: settings?.element,
    onChoose: update,
    signal,
  });
}

export const translateView = (route) => studioView("translate", route);
export const predictView = (route) => studioView("predict", route);
