// The parts of a job's view that only training has.

import { fill, h, redraw } from "../lib/dom.js";
import { dotted, sentence, whole } from "../lib/format.js";
import { SCORE_HINTS } from "../library/describe.js";
import { chart } from "../ui/chart.js";
import { icon } from "../ui/icons.js";
import { disclosure, notice, panel } from "../ui/parts.js";
import { historyOf, lossPoints, scorePoints } from "./history.js";
import { modelsAndCheckpoints } from "./made.js";
import { previewFrame, scrubber } from "./previews.js";
import { accuracies } from "./scores.js";
import { isActive } from "./status.js";

const WARNINGS = {
  copy: "It hardly changes the pictures",
  invert: "Dark parts come out light",
  collapse: "Every picture comes out the same",
  skipped: "A step went wrong and was skipped",
  rollback: "Training went off course, and went back",
  unpaired: "Some pictures have no partner",
  unlabelled: "Some pictures have no label",
  labels: "Some labels are not used",
  option: "A setting had to change",
  crash: "The job was interrupted",
};
const STAGES = {
  source: "Learns from the source pictures",
  pixel: "Learns to translate",
  task: "Learns the labels on translations",
  feature: "Adapts to the real target",
};

function warnings(all) {
  const kinds = Map.groupBy(all, (warning) => warning.code);
  return [...kinds].map(([code, own]) => {
    const messages = new Set(own.map((warning) => warning.message));
    const title = h("b", WARNINGS[code] ?? sentence(code));
    return notice(
      "warning",
      title,
      [...messages].map((message) => h("p", message)),
    );
  });
}

function stages(job, history) {
  const begun = history.stages.map((it) => it.stage);
  const names = [
    ...new Set([...begun, ...Object.keys(history.plan?.request.options.stages ?? {})]),
  ];
  const item = (name, number) => {
    const isCurrent = name === begun.at(-1) && job.status !== "succeeded";
    const isDone = begun.includes(name) && !isCurrent;
    const mark = h("span.number", isDone ? icon("check") : number + 1);
    const words = h("span", h("b", sentence(name)), h("small", STAGES[name]));
    return h(isDone ? "li.done" : "li", { "aria-current": isCurrent && "step" }, mark, words);
  };
  return names.length > 0 && h("ol.stages", { "aria-label": "Stages" }, names.map(item));
}

function scoreCharts(job, { scores, plan }) {
  const charts = Object.entries(scores).map(([model, reviews]) => {
    const line = (name) => ({ name: sentence(name), points: scorePoints(reviews, name) });
    return chart(model, Object.keys(SCORE_HINTS).map(line), [0, 1]);
  });
  const meanings = Object.entries(SCORE_HINTS).map(
    ([name, hint]) => `${sentence(name)}: ${hint.toLowerCase()}. `,
  );
  if (charts.length) return panel("Scores", charts, h("small", meanings));
  const soon = "They come at each tenth of the run, if there are 40 pictures or more a side.";
  return isActive(job) && plan?.request.options.held_out > 0 && panel("Scores", h("p.muted", soon));
}

function lossCharts(history) {
  const charts = Object.entries(lossPoints(history)).map(([name, points]) =>
    chart(sentence(name), [{ points }]),
  );
  const note = "Rival networks push these up and down. Judge by the previews and scores.";
  return charts.length > 0 && panel("Losses", h(".charts", charts), h("small", note));
}

function resolved({ request: { options, ...request } }) {
  const entry = ([name, value]) => h("li", h("code", `${name}: ${JSON.stringify(value)}`));
  const entries = Object.entries({ ...request, ...options }).map(entry);
  return disclosure("Every setting, as resolved for this data", h("ul.resolved", entries));
}

/** Gives its elements, `show` for news of the job, and `detail` for beside the progress bar. */
export function trainingParts(firstJob, changed, signal) {
  const history = historyOf(firstJob, changed, signal);
  const [alerts, steps, scores, losses, made, accuracy, settings] = Array.from({ length: 7 }, () =>
    h(".stack"),
  );
  const frame = previewFrame(signal);
  const scrub = scrubber((position) => {
    frame.show(history.previews[position]);
    return `Step ${whole(history.previews[position].step)}`;
  }, signal);
  let listed;

  async function listMade(job) {
    const state = `${job.status} ${history.saves}`;
    if (listed === state) return;
    listed = state;
    const content = await modelsAndCheckpoints(job, signal).catch(() => (listed = null)); // Tried again next time.
    if (listed === state) fill(made, content);
  }

  function show(job) {
    const found = job.result && accuracies(job.result.metrics);
    redraw(alerts, history.warnings, () => warnings(history.warnings));
    redraw(steps, [history.stages, job.status, !history.plan], () => stages(job, history));
    redraw(scores, [history.scores, job.status, !history.plan], () => scoreCharts(job, history));
    redraw(settings, history.plan, () => history.plan && resolved(history.plan));
    redraw(losses, history.losses.at(-1) ?? 0, () => lossCharts(history));
    redraw(accuracy, job.result, () => found && panel("Accuracy", found));
    previews.hidden = !isActive(job) && !history.previews.length;
    scrub.setLength(history.previews.length);
    listMade(job);
  }

  function detail() {
    const step = history.losses.at(-1)?.step;
    return dotted(
      step && `step ${whole(step)}`,
      history.plan && `on the ${history.plan.device === "cpu" ? "CPU" : "GPU"}`,
    );
  }

  const previews = panel(
    "Previews",
    frame,
    scrub,
    h("small", "The same pictures each time, with any inputs above their results."),
  );
  const columns = h(".columns", h(".stack", accuracy, previews, losses), h(".stack", made, scores));
  return { elements: [steps, alerts, columns, settings], show, detail };
}
