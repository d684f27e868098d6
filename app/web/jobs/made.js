// The models and checkpoints that a training job has made, as far as they still exist.

import { get, listAll, path } from "../api.js";
import { h } from "../lib/dom.js";
import { whole } from "../lib/format.js";
import { link } from "../lib/route.js";
import { scoreMeters } from "../library/describe.js";
import { ask } from "../ui/action.js";
import { nameField } from "../ui/fields.js";
import { button, linkButton, panel, toast } from "../ui/parts.js";
import { isActive } from "./status.js";

function askToKeep(checkpoint) {
  const why = h("p", "Only the last five checkpoints stay. A model stays until you delete it.");
  ask(`Keep ${checkpoint}`, {
    label: "Keep",
    busy: "Copying…",
    content: [why, nameField("Name", checkpoint.replace("@", "-"))],
    call: (values) => ({ path: "models", form: { ...values, checkpoint } }),
    done: ({ name }) => toast(`${name} is now among your models`),
  });
}

const tryLink = (use, model, look) =>
  linkButton("Try", link(use, { model }), { look, "aria-label": `Try ${model}` });

function modelRow({ name, uses, scores }, number) {
  return h("li", h("b", name), tryLink(uses[0], name, !number && "primary"), scoreMeters(scores));
}

function checkpointRow({ step, model }, use) {
  const keep = button("Keep", () => askToKeep(model), { look: "quiet" });
  return h("li", h("span", `Step ${whole(step)}`), h(".row", keep, tryLink(use, model)));
}

export async function modelsAndCheckpoints(job, signal) {
  const { data: checkpoints } = await get(path`jobs/${job.id}/checkpoints`, signal);
  const all = job.result ? await listAll("models", signal) : [];
  const models = all.filter((model) => job.result.models.includes(model.name));
  const finished = models.length > 0 && panel("Models", h("ul.made", models.map(modelRow)));
  if (!checkpoints.length) {
    const soon = h("p.muted", "They appear here as it trains, and you can try each one.");
    return [finished, isActive(job) && panel("Checkpoints", soon)];
  }
  const [use] = (await get(path`models/${checkpoints.at(-1).model}`, signal)).uses;
  const rows = checkpoints.toReversed().map((checkpoint) => checkpointRow(checkpoint, use));
  const final = models.map((it) => it.name).filter((name) => name === job.request.name);
  const model = [...checkpoints.map((it) => it.model), ...final];
  const compare = model.length > 1 && linkButton("Try them side by side", link(use, { model }));
  return [finished, panel("Checkpoints", h("ul.made", rows), compare)];
}
