// What a job's events add up to.

import { follow } from "../lib/events.js";

/** An attempt that starts from a checkpoint replaces what came after that. */
function append(list, entry) {
  while (list.at(-1)?.step >= entry.step) list.pop();
  list.push(entry);
}

/** Gives a history that fills itself, and calls `changed` each time. */
export function historyOf(job, changed, signal) {
  const scores = Object.create(null); // by model, and a model may be called "constructor"
  const history = { losses: [], previews: [], stages: [], scores, warnings: [], saves: 0 };
  const handlers = {
    plan: (data) => (history.plan = data),
    stage: (data) => append(history.stages, data),
    progress: (data) => data.losses && append(history.losses, data),
    preview: (data, id) => append(history.previews, { ...data, id }),
    scores: (data) => append((history.scores[data.model] ??= []), data),
    warning: (data) => history.warnings.push(data),
    checkpoint: () => history.saves++,
  };
  function receive(events) {
    for (const { id, type, data } of events) handlers[type]?.(data, id);
    changed();
  }
  follow(job.id, receive, signal);
  return history;
}

export const scorePoints = (reviews, name) => (reviews ?? []).map((it) => [it.step, it[name]]);

/** Each loss by name, with its points. */
export function lossPoints({ losses }) {
  const points = {};
  for (const { step, losses: values } of losses) {
    for (const [name, value] of Object.entries(values)) (points[name] ??= []).push([step, value]);
  }
  return points;
}
