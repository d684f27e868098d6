// Where a job stands: its words, its progress and the time it has left.

import { get, path } from "../api.js";
import { h } from "../lib/dom.js";
import { count, dotted, duration, percent } from "../lib/format.js";
import { repeat } from "../lib/tasks.js";
import { progressBar } from "../ui/parts.js";

const POLL_MS = 1000;
const ENDED_POLL_MS = 10_000; // Someone else may resume it.
const KINDS = {
  train: "Training",
  translate: "Translation",
  evaluate: "Scores",
  predict: "Labels",
};
const STATUSES = {
  queued: "Waiting",
  running: "Running",
  succeeded: "Finished",
  failed: "Failed",
  canceled: "Canceled",
};

export const isActive = (job) => ["queued", "running"].includes(job.status);
export const statusChip = (job) => h(`span.chip.${job.status}`, STATUSES[job.status]);
export const titleOf = ({ request }) => request.name ?? request.file ?? request.model;

export function subtitleOf({ kind, request, more_budget, result }) {
  const budget = ({ minutes, steps }) => (steps ? count(steps, "step") : duration(60 * minutes));
  const { steps, seconds } = result?.metrics ?? {};
  const spent = steps && `${count(steps, "step")} in ${duration(seconds)}`;
  return dotted(
    request.dataset ? `${KINDS[kind]} on ${request.dataset}` : `${KINDS[kind]} by ${request.model}`,
    request.method && [request.method, request.variant].filter(Boolean).join(" "),
    request.recipe === "paper" && "paper recipe",
    spent || (request.budget && [request.budget, ...more_budget].map(budget).join(" + ")),
  );
}

const firstSeen = new Map();

/** From its budget if that is a time, and otherwise from its pace while the page has watched. */
function secondsLeft({ id, attempt, progress, request, more_budget }) {
  const { minutes } = request.budget ?? {};
  if (minutes && !more_budget.length) return 60 * minutes * (1 - progress);
  const [key, now] = [`${id} ${attempt}`, performance.now() / 1000];
  if (!firstSeen.has(key)) firstSeen.set(key, { progress, time: now });
  const first = firstSeen.get(key);
  const pace = (progress - first.progress) / (now - first.time);
  return pace > 0 ? (1 - progress) / pace : null;
}

export function outlookOf(job) {
  if (job.status === "queued") return "Waiting for a free worker";
  if (job.status !== "running") return "";
  if (!job.progress) return "Preparing…";
  if (job.progress >= 1) return "Finishing…";
  const seconds = secondsLeft(job);
  return seconds ? `About ${duration(seconds)} left` : "Working out the time left…";
}

/** A bar with words. `show` brings it up to date. */
export function jobProgress() {
  const [bar, share, outlook] = [progressBar("Progress"), h("b"), h("span")];
  const element = h(".job-progress", bar, h("p", share, outlook));
  element.show = (job, detail) => {
    element.hidden = job.status === "succeeded";
    element.classList.toggle("stopped", !isActive(job));
    if (isActive(job) && !job.progress) bar.removeAttribute("value");
    else bar.value = job.progress;
    share.textContent = dotted(percent(job.progress), detail);
    outlook.textContent = outlookOf(job);
  };
  return element;
}

/** Shows the job now and whenever it is read again. Gives a function to call with news of it. */
export function watchJob(first, signal, show, onGone) {
  let [job, readAt] = [first, Date.now()];
  const changed = (next) => {
    [job, readAt] = [next, Date.now()];
    show(job);
  };
  async function read() {
    if (Date.now() - readAt < (isActive(job) ? POLL_MS / 2 : ENDED_POLL_MS)) return true;
    try {
      const [before, next] = [job, await get(path`jobs/${job.id}`, signal)];
      if (job === before) changed(next); // An action's answer may be newer.
    } catch (error) {
      if (error.status === 404) onGone?.();
      else if (error.status === undefined && !signal.aborted) throw error;
      return error.status !== 404;
    }
    return true;
  }
  show(job);
  repeat(read, POLL_MS, signal);
  return changed;
}
