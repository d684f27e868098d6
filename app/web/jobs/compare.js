// Several jobs side by side: their scores, and their previews at the same point of training.

import { get, path } from "../api.js";
import { h, redraw } from "../lib/dom.js";
import { duration, percent, sentence, whole } from "../lib/format.js";
import { link } from "../lib/route.js";
import { SCORE_HINTS } from "../library/describe.js";
import { chart, seriesColour } from "../ui/chart.js";
import { backLink, emptyState, heading, linkButton, panel, table } from "../ui/parts.js";
import { historyOf, scorePoints } from "./history.js";
import { previewFrame, scrubber } from "./previews.js";
import { measureLabel, MEASURES, scoresOf, written } from "./scores.js";
import { statusChip, titleOf, watchJob } from "./status.js";

const POSITIONS = 20;

const reviewsOf = ({ job, history }) => history?.scores[job.request.name];

function nameOf({ job, colour }) {
  return h("a.series", { href: link(`jobs/${job.id}`), vars: { colour } }, h("i"), titleOf(job));
}

function scoreTable(entries) {
  // A job that has not finished stands on its best review so far.
  const scores = entries.map((it) => ({
    ...reviewsOf(it)?.findLast((review) => review.best),
    ...scoresOf(it.job),
  }));
  const measured = Object.keys(MEASURES).filter((name) => scores.some((own) => name in own));
  const scoreRow = (name) => {
    const merits = scores.map((own) => own[name] * MEASURES[name][2]);
    const known = merits.filter((merit) => !Number.isNaN(merit));
    const isBest = (at) => new Set(known).size > 1 && merits[at] === Math.max(...known);
    const cell = (own, at) =>
      isBest(at) ? h("mark", written(name, own[name])) : written(name, own[name]);
    return [measureLabel(name), ...scores.map(cell)];
  };
  const row = (label, read) => [
    label,
    ...entries.map(({ job, history }) => read(job, history) || null),
  ];
  const rows = [
    ...measured.map(scoreRow),
    row("Status", statusChip),
    row("Data set", (job) => job.request.dataset),
    row("Method", ({ request }) => request.method && `${request.method}, ${request.recipe}`),
    row("Steps", (_, history) => history?.losses.length && whole(history.losses.at(-1).step)),
    row("Time", ({ result }) => result?.metrics.seconds && duration(result.metrics.seconds)),
  ];
  const filled = rows.filter((cells) => cells.slice(1).some(Boolean));
  return table("Scores", ["", ...entries.map(nameOf)], filled);
}

function scoreCharts(entries) {
  const line = (name) => (it) => ({
    name: titleOf(it.job),
    colour: it.colour,
    points: scorePoints(reviewsOf(it), name),
  });
  const charts = () =>
    Object.keys(SCORE_HINTS).map((name) => chart(sentence(name), entries.map(line(name)), [0, 1]));
  return entries.some(reviewsOf) && panel("Scores over time", h(".pair.plain", charts()));
}

function previews(entries, signal) {
  const columns = entries.map((entry) => ({
    entry,
    frame: previewFrame(signal),
    step: h("small"),
  }));
  const scrub = scrubber((position) => {
    for (const { entry, frame, step } of columns) {
      const all = entry.history.previews;
      const wanted = (all.at(-1)?.step * position) / POSITIONS;
      const preview = all.findLast((it) => it.step <= wanted) ?? all[0];
      frame.show(preview);
      step.textContent = preview ? `Step ${whole(preview.step)}` : "";
    }
    return `${percent(position / POSITIONS)} of each run`;
  }, signal);
  const figures = columns.map(({ entry, frame, step }) =>
    h("figure.stack", h("figcaption", nameOf(entry), step), frame),
  );
  return {
    element: panel("Previews", scrub, h(".pair.plain", figures)),
    update: () => scrub.setLength(POSITIONS + 1),
  };
}

export async function compareView({ query, signal }) {
  const jobs = await Promise.all(query.getAll("job").map((id) => get(path`jobs/${id}`, signal)));
  if (!jobs.length) {
    return emptyState(
      "jobs",
      "Nothing to compare",
      "Tick some jobs first.",
      linkButton("Jobs", link("jobs")),
    );
  }
  const entries = jobs.map((job, number) => ({
    job,
    colour: seriesColour(number),
    history: job.kind === "train" ? historyOf(job, show, signal) : null,
  }));
  const trained = entries.filter((entry) => entry.history);
  const [scores, charts, tools] = [h(""), h(".stack"), h("")];
  const pictures = trained.length > 0 ? previews(trained, signal) : null;

  function show() {
    const facts = entries.map((it) => [it.job.status, reviewsOf(it), it.history?.losses.length]);
    redraw(scores, facts, () => scoreTable(entries));
    redraw(charts, entries.map(reviewsOf), () => scoreCharts(trained));
    const model = trained
      .filter(({ job }) => job.result?.metrics.held_out[job.request.name])
      .map(({ job }) => job.request.name);
    redraw(
      tools,
      model,
      () => model.length > 1 && linkButton("Try them on one picture", link("translate", { model })),
    );
    pictures?.update();
  }
  for (const entry of entries) {
    watchJob(entry.job, signal, (job) => {
      entry.job = job;
      show();
    });
  }

  const note = "Scores can be compared only between jobs on the same data set.";
  return [
    backLink("Jobs", link("jobs")),
    heading("Compare", note, tools),
    h(".stack", panel("Scores", scores), pictures?.element, charts),
  ];
}
