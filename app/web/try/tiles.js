// One tile for each chosen model, holding its answer.

import { connection, send } from "../api.js";
import { fill, h, save } from "../lib/dom.js";
import { dotted } from "../lib/format.js";
import { latestOnly, Turns } from "../lib/tasks.js";
import { button, errorNotice, working } from "../ui/parts.js";

// One at a time, so that the time shown is the model's and not the queue's.
const requests = new Turns(1);

async function timed(call, signal) {
  const started = performance.now();
  const answer = await send(call, { signal });
  const ms = performance.now() - started;
  return { answer, took: ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s` };
}

function tile(model, parentSignal) {
  const removed = new AbortController();
  const nextSignal = latestOnly(AbortSignal.any([parentSignal, removed.signal]));
  const [body, status, summary, tools] = [h(".body"), h(".status"), h("small"), h(".row")];
  const caption = h("figcaption", h("", h("b", model.name), summary), tools);
  const element = h("figure.tile", { "aria-label": model.name }, body, status, caption);
  summary.role = "status";

  async function run(task) {
    const signal = nextSignal();
    element.ariaBusy = "true";
    fill(status, working(task.busy));
    fill(tools);
    fill(summary);
    try {
      // The last answer stays in view until the next has come.
      if (!body.hasChildNodes()) fill(body, await task.placeholder?.());
      const call = task.call(model);
      const { answer, took } = await requests.take(() => timed(call, signal));
      const shown = await task.show(answer, model, signal);
      signal.throwIfAborted();
      fill(body, shown.content);
      fill(status);
      fill(summary, dotted(shown.summary, took));
      const download = () => save(answer, task.call(model, answer).saveAs);
      fill(
        tools,
        call.saveAs && button("Download", download, { icon: "download", look: "primary" }),
      );
    } catch (error) {
      if (signal.aborted || task.rescue?.(error)) return;
      const retry = () => run(task);
      fill(body);
      fill(summary, task.subject);
      fill(status, errorNotice(error, ![413, 422].includes(error.status) && retry));
      if (error.status === 0) connection.addEventListener("change", retry, { signal });
    }
    element.ariaBusy = null;
  }

  return { element, run, remove: () => removed.abort() };
}

/**
 * Gives a function that shows the models' answers to a task in the element. Tiles that have run
 * that very task stay as they are. A task has:
 *   busy, the words to show meanwhile, and placeholder(), what to show under them
 *   subject, the name of the file, to go with an error
 *   call(model, answer), where the answer, once it is known, may settle the name to save it by
 *   show(answer, model, signal), which gives { content, summary }
 *   rescue(error), which is true if it has dealt with the error
 */
export function tiles(element, signal) {
  const shown = new Map();
  let lastTask;
  return (models, task) => {
    for (const [model, { remove }] of shown) {
      if (!models.includes(model) && shown.delete(model)) remove();
    }
    for (const model of models) {
      const isNew = !shown.has(model);
      if (isNew) shown.set(model, tile(model, signal));
      if (isNew || task !== lastTask) shown.get(model).run(task);
    }
    lastTask = task;
    fill(
      element,
      models.map((model) => shown.get(model).element),
    );
  };
}
