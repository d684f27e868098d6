// Training in three steps: pictures, direction, time.

import { get, listAll, path } from "../api.js";
import { fill, h } from "../lib/dom.js";
import { count, freeName } from "../lib/format.js";
import { go, link, remember } from "../lib/route.js";
import { domainName, otherDomain } from "../library/describe.js";
import { classesOf, domainPanel, findings, thumbnails } from "../library/report.js";
import { datasetUpload } from "../library/upload.js";
import { action } from "../ui/action.js";
import { nameField } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { button, heading, linkButton, notice } from "../ui/parts.js";
import { advanced } from "./advanced.js";
import { minutesField } from "./budget.js";
import { withOptions } from "./options.js";

const DEFAULT_MINUTES = 30;
const TITLES = ["Pictures", "Direction", "Time"];
const INTRO =
  "Show it two kinds of picture. They need not match, and a few hundred of each will do.";

function step(number, content, aside) {
  const title = h("h2", h("span.number", number), TITLES[number - 1]);
  return h(content ? "section.panel" : "section.panel.later", h("header", title, aside), content);
}

async function choosePictures(signal) {
  const datasets = await listAll("datasets", signal);
  const added = (dataset, direction) => go("train", { dataset: dataset.name, direction });
  const choice = (dataset) => {
    const { counts } = dataset.report;
    const cover = ["A", "B"].map((domain) => thumbnails(dataset, domain, 1, signal));
    return h(
      "a.choice",
      { href: link("train", { dataset: dataset.name }) },
      h("span.cover", { "aria-hidden": "true" }, cover),
      h("span", h("b", dataset.name), h("small", count(counts.trainA + counts.trainB, "picture"))),
    );
  };
  const known = datasets.length > 0 && [
    h("h3", "Or use one of your data sets"),
    h(".shelf", datasets.map(choice)),
  ];
  const upload = datasetUpload(
    datasets.map((it) => it.name),
    added,
    signal,
  );
  return [step(1, [upload, known]), step(2), step(3)];
}

/** Pairs and labels count only for a method that asks for them, which is easy to miss. */
function hints({ report }, source, methods, choose) {
  const hint = (term, text) => {
    const method = methods.find((it) =>
      Object.values(it.presets).some((preset) => preset[term] > 0),
    );
    const use = () => choose(method.name);
    return method && notice("info", h("p", text), button(`Use ${method.name}`, use));
  };
  const pairs = `The two sides have ${count(report.same_named.train, "file name")} in common.`;
  return [
    report.same_named.train > 0 &&
      hint("paired", `${pairs} If those show the same scenes, learning from pairs works better.`),
    classesOf(report, source).length > 1 &&
      hint("semantic", "These pictures have labels, which can be carried over to the other side."),
  ];
}

function requestOf({ minutes, steps, credits, method, recipe, ...rest }, dataset, source) {
  return {
    dataset: dataset.name,
    ...withOptions(rest),
    budget: steps ? { steps } : { minutes },
    // The defaults are left out, to keep the command short.
    direction: source === "B" ? "BtoA" : undefined,
    method: method === "auto" ? undefined : method,
    recipe: recipe === "fast" ? undefined : recipe,
    credits: credits && [credits],
  };
}

async function setUp(name, direction, signal) {
  const [dataset, models, { data: methods }, { data: jobs }] = await Promise.all([
    get(path`datasets/${name}`, signal),
    listAll("models", signal),
    get("methods", signal),
    get("jobs", signal),
  ]);
  const taken = [...models.map((it) => it.name), ...jobs.map((it) => it.request.name)];
  const panels = Object.fromEntries(["A", "B"].map((it) => [it, domainPanel(dataset, it, signal)]));
  const [settings, modelName] = [advanced(methods, models), nameField("Model name")];
  const [reading, advice] = [h("p.reading", { role: "status" }), h(".stack")];
  const turner = h(
    "button.turn",
    { type: "button", "aria-label": "Turn the direction round" },
    icon("arrow"),
  );
  let source = direction === "BtoA" ? "B" : "A";
  let suggested = "";

  const form = action({
    label: "Start training",
    icon: "train",
    content: [h(".basics", minutesField(DEFAULT_MINUTES), modelName), advice, settings.element],
    call: (values) => ({ path: "jobs", json: requestOf(values, dataset, source) }),
    done: (job) => go(`jobs/${job.id}`),
    signal,
  });

  function chooseMethod(method) {
    settings.element.open = true;
    settings.method.value = method;
    settings.method.dispatchEvent(new Event("input", { bubbles: true }));
    settings.method.focus();
  }

  function showDirection() {
    const [from, to] = [source, otherDomain(source)].map((it) => domainName(dataset, it));
    const control = modelName.querySelector("input");
    const wish = from === source ? `${name}-${from}to${to}` : `${from}2${to}`;
    if (control.value === suggested) control.value = suggested = freeName(wish, taken, "model");
    turner.classList.toggle("turned", source === "B");
    fill(reading, "The model will turn ", h("b", from), " into ", h("b", to), ".");
    fill(advice, hints(dataset, source, methods, chooseMethod));
    form.update();
  }
  turner.onclick = () => {
    source = otherDomain(source);
    remember("train", { dataset: name, direction: `${source}to${otherDomain(source)}` });
    showDirection();
  };
  showDirection();

  const change = linkButton("Choose others", link("train"), { look: "quiet" });
  return [
    step(1, h(".stack.findings", findings(dataset)), h(".row", h("b", name), change)),
    step(2, h(".pair", panels.A, turner, panels.B), reading),
    step(3, form),
  ];
}

export async function trainView({ query, signal }) {
  const name = query.get("dataset");
  const steps = name ? setUp(name, query.get("direction"), signal) : choosePictures(signal);
  return [heading("Train a model", INTRO), h(".stack", await steps)];
}
