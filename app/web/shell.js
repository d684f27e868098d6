// What surrounds every view: the tabs, the theme, and news of the connection.

import { connection, get, hasKey, signOut } from "./api.js";
import { isActive } from "./jobs/status.js";
import { fill, h } from "./lib/dom.js";
import { count } from "./lib/format.js";
import { link } from "./lib/route.js";
import { repeat } from "./lib/tasks.js";
import { icon } from "./ui/icons.js";
import { button, iconButton, linkButton } from "./ui/parts.js";

const TABS = {
  translate: "Translate",
  train: "Train",
  jobs: "Jobs",
  models: "Models",
  datasets: "Data sets",
};
const THEME = "zorse-theme";
const PULSE_MS = 3000;

const element = (id) => document.getElementById(id);
const badge = h("span.badge", { hidden: true });
const signOutButton = button("Sign out", signOut, { look: "quiet" });

export function markTab(name) {
  for (const tab of element("navigation").children) {
    tab.ariaCurrent = tab.hash === link(name) ? "page" : null;
  }
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem(THEME) === opposite) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, opposite);
  applyTheme();
}

function showConnection() {
  const { state } = connection;
  const words = "Connection lost. Reconnecting…";
  fill(element("banner"), state === "offline" && h("p", h("span.spinner"), words));
  element("navigation").hidden = state === "locked";
  signOutButton.hidden = state === "locked" || !hasKey();
}

/** Counts the jobs at work. It is also how the page learns that the service has gone, or is back. */
async function pulse() {
  if (connection.state === "locked") return;
  const page = await get("jobs?limit=30").catch(() => null);
  const active = page?.data.filter(isActive).length;
  Object.assign(badge, { hidden: !active, textContent: active });
  badge.title = active ? `${count(active, "job")} at work` : "";
}

export function startShell() {
  const tab = ([name, label]) =>
    h("a", { href: link(name) }, icon(name), label, name === "jobs" && badge);
  fill(element("navigation"), Object.entries(TABS).map(tab));
  fill(
    element("tools"),
    linkButton("API", "docs", { look: "quiet" }),
    signOutButton,
    iconButton("theme", "Switch between light and dark", switchTheme),
  );
  applyTheme();
  showConnection();
  connection.addEventListener("change", showConnection);
  repeat(pulse, PULSE_MS);
}
