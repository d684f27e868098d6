// Starts a job that scores a model on a data set, or runs it over one of its folders.

import { h } from "../lib/dom.js";
import { go } from "../lib/route.js";
import { ask } from "../ui/action.js";
import { field, select, setChoices } from "../ui/fields.js";
import { datasetOf } from "./describe.js";

const KINDS = {
  translate: [
    ["evaluate", "Score its translations"],
    ["translate", "Translate the pictures"],
  ],
  predict: [["predict", "Label the pictures, and score them"]],
};

export function askToRun(allModels, datasets) {
  const kindsOf = (model) => model.uses.flatMap((use) => KINDS[use] ?? []);
  const models = allModels.filter((model) => kindsOf(model).length);
  const likely = models.find((it) => datasetOf(it, datasets)) ?? models[0];
  const names = (records) => records.map((record) => record.name);
  const model = select("model", names(models), likely.name);
  const dataset = select("dataset", names(datasets), datasetOf(likely, datasets)?.name);
  const [kind, split] = [select("kind", []), select("split", [])];

  function offerChoices() {
    const { counts } = datasets[dataset.selectedIndex].report;
    const tests = counts.testA || counts.testB ? [["test", "The test pictures"]] : [];
    setChoices(kind, kindsOf(models[model.selectedIndex]), kind.value);
    setChoices(split, [...tests, ["train", "The training pictures"]]);
  }
  model.oninput = dataset.oninput = offerChoices;
  offerChoices();

  ask("Run on a data set", {
    label: "Start",
    content: h(
      ".fields",
      field("Model", model),
      field("Data set", dataset),
      field("What to do", kind),
      field("On", split),
    ),
    call: (json) => ({ path: "jobs", json }),
    done: (job) => go(`jobs/${job.id}`),
  });
}
