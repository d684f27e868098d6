// Every job, newest first. Some can be ticked and compared.

import { get } from "../api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { dotted, moment, percent } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { repeat } from "../lib/tasks.js";
import { button, emptyState, heading, linkButton, progressBar } from "../ui/parts.js";
import { MEASURES, scoresOf, written } from "./scores.js";
import { outlookOf, statusChip, subtitleOf, titleOf } from "./status.js";

const PAGE = 50;
const POLL_MS = 2000;

async function newest(count, signal) {
  const jobs = [];
  for (let more = true; ;) {
    if (!more || jobs.length >= count) return { jobs, more };
    const page = await get(`jobs?limit=${PAGE}&after=${jobs.at(-1)?.id ?? ""}`, signal);
    jobs.push(...page.data);
    more = page.has_more;
  }
}

function standing(job) {
  if (job.status === "running") {
    const words = dotted(percent(job.progress), outlookOf(job));
    return [progressBar("Progress", job.progress || null), h("small", words)];
  }
  const scores = scoresOf(job);
  const names = Object.keys(MEASURES).filter((name) => name in scores);
  const shown = names
    .slice(0, 2)
    .map((name) => `${MEASURES[name][0]} ${written(name, scores[name])}`);
  return h("small", job.error ?? dotted(...shown));
}

function row(first) {
  const title = titleOf(first);
  const tick = { type: "checkbox", value: first.id, "aria-label": `Compare ${title}` };
  const [about, state, chip] = [h("small"), h(".standing"), h("span")];
  const element = h(
    "li",
    h("label.tick", first.kind !== "translate" && h("input", tick)),
    h("a", { href: link(`jobs/${first.id}`) }, h("b", title), about),
    state,
    chip,
  );
  element.show = (job) => {
    about.textContent = dotted(subtitleOf(job), moment(job.created_at));
    redraw(state, [job.status, job.progress], () => standing(job));
    redraw(chip, job.status, () => statusChip(job));
    return element;
  };
  return element;
}

export async function jobsView({ signal }) {
  const rows = new Map();
  const list = h("ul.jobs", { onchange: countTicks });
  const ticked = () => [...list.querySelectorAll(":checked")].map((box) => box.value);
  const compare = button("Compare", () => go("compare", { job: ticked() }), { look: "primary" });
  const older = button("Show older jobs", () => load((wanted += PAGE)).catch(() => {}));
  const none = emptyState(
    "jobs",
    "No jobs yet",
    "Training runs appear here, and so do translations of folders and videos.",
    linkButton("Train a model", link("train"), { look: "primary" }),
  );
  let wanted = PAGE;

  function countTicks() {
    const { length } = ticked();
    compare.disabled = length < 2;
    fill(compare, length < 2 ? "Tick two to compare" : `Compare ${length} jobs`);
  }

  async function load() {
    const { jobs, more } = await newest(wanted, signal);
    for (const job of jobs) if (!rows.has(job.id)) rows.set(job.id, row(job));
    const shown = jobs.map((job) => rows.get(job.id).show(job));
    redraw(
      list,
      jobs.map((job) => job.id),
      () => shown,
    );
    [older.hidden, none.hidden, compare.hidden] = [!more, jobs.length > 0, jobs.length < 2];
    countTicks();
  }

  await load();
  // The banner speaks for a lost connection.
  setTimeout(() => repeat(() => load().catch(() => {}), POLL_MS, signal), POLL_MS);
  return [
    heading("Jobs", "They go on when you close this page.", compare),
    none,
    list,
    h(".row", older),
  ];
}
