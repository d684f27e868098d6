// The view of one job. All of it comes from the API, so it is the same after a reload.

import { get, path } from "../api.js";
import { h, redraw } from "../lib/dom.js";
import { dotted, moment } from "../lib/format.js";
import { go, link, refresh } from "../lib/route.js";
import { commands } from "../ui/command.js";
import { backLink, panel, toast } from "../ui/parts.js";
import { jobActions } from "./actions.js";
import { jobOutput } from "./output.js";
import { jobProgress, statusChip, subtitleOf, titleOf, watchJob } from "./status.js";
import { trainingParts } from "./training.js";

export async function jobView({ id, signal }) {
  let job = await get(path`jobs/${id}`, signal);
  const [chip, about, tools, output] = [
    h("span", { role: "status" }),
    h("p"),
    h(".row"),
    h(".stack"),
  ];
  const progress = jobProgress();
  const training = job.kind === "train" ? trainingParts(job, () => show(job), signal) : null;

  function deleted() {
    toast("Deleted the job");
    go("jobs");
  }

  function show(news) {
    job = news;
    const state = [job.status, job.attempt, job.expired];
    about.textContent = dotted(subtitleOf(job), moment(job.created_at));
    progress.show(job, training?.detail());
    training?.show(job);
    redraw(chip, state, () => statusChip(job));
    redraw(tools, state, () => jobActions(job, (next) => changed(next), deleted));
    redraw(output, state, () => {
      const content = jobOutput(job, signal);
      return content && !job.error ? panel("Result", content) : content;
    });
  }
  const changed = watchJob(job, signal, show, refresh);

  return [
    backLink("Jobs", link("jobs")),
    h("header.heading", h("", h(".row", h("h1", titleOf(job)), chip), about), tools),
    h(".stack", progress, output, training?.elements),
    commands({ path: path`jobs/${id}/events`, flags: "-N" }),
  ];
}
