// Several files, a video or a huge picture: one job for each chosen model.

import { jobActions } from "../jobs/actions.js";
import { jobOutput } from "../jobs/output.js";
import { jobProgress, statusChip, watchJob } from "../jobs/status.js";
import { fill, h, redraw } from "../lib/dom.js";
import { topNames, totalSize } from "../lib/files.js";
import { bytes, count, dotted } from "../lib/format.js";
import { link } from "../lib/route.js";
import { tar } from "../lib/tar.js";
import { latestOnly, Turns } from "../lib/tasks.js";
import { commands } from "../ui/command.js";
import { button, errorNotice, working } from "../ui/parts.js";
import { upload } from "../ui/uploading.js";
import { translateCall } from "./translation.js";

const uploads = new Turns(1);

function jobCard(file, model, settings, signal) {
  const call = { ...translateCall(file, model, settings), asJob: true };
  const command = commands(call);
  const [head, tools, body] = [h(".row", h("h3", model.name)), h(".row"), h(".stack")];

  function showJob(job) {
    const [progress, output] = [jobProgress(), h(".stack")];
    fill(body, progress, output);
    const changed = watchJob(job, signal, (now) => {
      progress.show(now);
      const state = [now.status, now.expired];
      const title = h("h3", h("a", { href: link(`jobs/${job.id}`) }, model.name));
      redraw(head, state, () => [title, statusChip(now)]);
      redraw(tools, state, () => jobActions(now, (next) => changed(next)));
      redraw(output, state, () => jobOutput(now, signal, file));
    });
  }

  async function start() {
    fill(body, working("Waiting to upload…"));
    try {
      showJob(await uploads.take(() => upload(call, body, "Starting the job…", signal)));
    } catch (error) {
      fill(body, errorNotice(error, start));
    }
  }

  start();
  return h("article.stack", h("header", head, tools), command, body);
}

/** It goes on while the user looks at another view, until it is dismissed. Its jobs outlast that. */
export function batch(items, firstModels, firstSettings) {
  const dismissed = new AbortController();
  const nextSignal = latestOnly(dismissed.signal);
  const [top, ...others] = topNames(items);
  const isOne = items.length === 1;
  const file = isOne ? items[0].file : tar(items, others.length ? "pictures" : top);
  const [cards, again] = [h(".stack"), h("")];
  let started;

  const choiceOf = (models, settings) => JSON.stringify([models.map((it) => it.name), settings]);

  function start(models, settings) {
    const signal = nextSignal();
    started = choiceOf(models, settings);
    fill(again);
    fill(
      cards,
      models.map((model) => jobCard(file, model, settings, signal)),
    );
  }

  /** A job may be long, so other choices wait for a click. */
  function offer(models, settings) {
    const run = button("Run with the new choices", () => start(models, settings), {
      look: "primary",
    });
    fill(again, choiceOf(models, settings) !== started && run);
  }

  start(firstModels, firstSettings);
  const title = isOne ? file.name : count(items.length, "file");
  const about = dotted(
    bytes(totalSize(items)),
    "runs as a job, which you can find again under Jobs",
  );
  const header = h("header", h("", h("h2", title), h("small", about)), again);
  return { element: h(".batch.stack", header, cards), offer, dismiss: () => dismissed.abort() };
}
