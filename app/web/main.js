// Shows the view that the address names.
//
// A view is an async function of { id, query, signal } that gives its elements. The signal ends
// when the user leaves, and with it the view's requests, timers and listeners.

import { connection } from "./api.js";
import { compareView } from "./jobs/compare.js";
import { jobView } from "./jobs/job.js";
import { jobsView } from "./jobs/list.js";
import { fill, h } from "./lib/dom.js";
import { currentRoute, link } from "./lib/route.js";
import { latestOnly } from "./lib/tasks.js";
import { datasetsView, datasetView } from "./library/datasets.js";
import { modelsView } from "./library/models.js";
import { markTab, startShell } from "./shell.js";
import { signInView } from "./sign-in.js";
import { trainView } from "./train/train.js";
import { generateView } from "./try/generate.js";
import { predictView, translateView } from "./try/studio.js";
import { button, emptyState, linkButton } from "./ui/parts.js";

const ROUTES = {
  translate: { view: translateView },
  predict: { view: predictView, tab: "translate" },
  generate: { view: generateView, tab: "translate" },
  train: { view: trainView },
  jobs: { view: jobsView, one: jobView },
  compare: { view: compareView, tab: "jobs" },
  models: { view: modelsView },
  datasets: { view: datasetsView, one: datasetView },
};

const main = document.getElementById("view");
const nextSignal = latestOnly(new AbortController().signal);
let showing; // "view", "failure" or "sign-in"

function unknownView() {
  throw Object.assign(new Error("There is no page at this address."), { status: 404 });
}

function failure(error) {
  if (error.status === undefined) reportError(error); // a fault of the page's own
  if (error.status === 404) {
    return emptyState("info", "Not found", error.message, linkButton("Start over", link("")));
  }
  const title = error.status === 0 ? "No connection" : "This could not be loaded";
  return emptyState("alert", title, error.message, button("Try again", show));
}

const skeleton = () =>
  h(".skeleton", { role: "status", "aria-label": "Loading" }, h(""), h(""), h(""));

async function show() {
  const isFirst = !showing;
  const { name, id, query } = currentRoute();
  const route = ROUTES[name] ?? {};
  const signal = nextSignal();
  const isLocked = connection.state === "locked";
  const view = isLocked ? signInView : ((id ? route.one : route.view) ?? unknownView);
  showing = isLocked ? "sign-in" : "view";
  markTab(route.tab ?? name);
  fill(main, skeleton());
  try {
    const content = await view({ id, query, signal });
    if (signal.aborted) return;
    fill(main, content);
  } catch (error) {
    if (signal.aborted) return;
    showing = "failure";
    fill(main, failure(error));
  }
  const title = main.querySelector("h1, h2");
  document.title = `${title.textContent} · Zorse`;
  title.tabIndex = -1;
  // As after loading a page, the keyboard and screen readers go on from the top.
  (main.querySelector("[autofocus]") ?? (isFirst ? null : title))?.focus({ preventScroll: true });
}

connection.addEventListener("change", () => {
  const stale = { locked: ["view", "failure"], online: ["failure", "sign-in"], offline: [] };
  if (stale[connection.state].includes(showing)) show();
});
addEventListener("hashchange", show);
// A file that misses its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}

startShell();
show();
