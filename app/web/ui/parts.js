// The small parts that views are made of.

import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { icon } from "./icons.js";

function control(tag, label, { look, icon: name, ...attributes }) {
  return h(`${tag}.button${look ? `.${look}` : ""}`, attributes, name && icon(name), label);
}

/** `look` is "primary", "quiet" or "danger". */
export const button = (label, onclick, more = {}) =>
  control("button", label, { type: "button", onclick, ...more });

export const linkButton = (label, href, more = {}) => control("a", label, { href, ...more });

export const iconButton = (name, label, onclick) =>
  button("", onclick, { icon: name, look: "quiet.square", "aria-label": label, title: label });

export const heading = (title, text, ...actions) =>
  h("header.heading", h("", h("h1", title), text && h("p", text)), h(".row", actions));

export const backLink = (label, href) => h("a.back", { href }, icon("back"), label);

export const panel = (title, ...content) => h("section.panel", h("h2", title), content);

/** `kind` is "error", "warning" or "info". */
export function notice(kind, ...content) {
  const role = kind === "error" && "alert";
  return h(`.notice.${kind}`, { role }, icon(kind === "info" ? "info" : "alert"), h("", content));
}

export function errorNotice(error, retry) {
  return notice("error", h("p", error.message), retry && button("Try again", retry));
}

export function emptyState(iconName, title, text, ...actions) {
  const words = [h("h2", title), h("p", text)];
  return h(".empty", h(".emblem", icon(iconName)), words, h(".row", actions));
}

export const working = (text) => h("p.working", { role: "status" }, h("span.spinner"), text);

/** Without a value, it shows only that work goes on. */
export const progressBar = (label, value) => h("progress", { "aria-label": label, max: 1, value });

/** A share from 0 to 1, as a labelled bar. */
export function meter(label, share, text = percent(share), hint = undefined) {
  const bar = h("span.bar", { vars: { share: Math.max(0, Math.min(1, share)) } });
  return h(".meter", { title: hint }, h("span", label), bar, h("b", text));
}

/** Rows of [term, value]. Those without a value are left out. */
export function facts(rows) {
  const known = rows.filter(([, value]) => value);
  return h(
    "dl.facts",
    known.map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}

/** Each row's first cell is its header. */
export function table(label, headers, rows) {
  const head = h(
    "tr",
    headers.map((text) => h(text ? "th" : "td", { scope: "col" }, text)),
  );
  const body = rows.map(([first, ...cells]) =>
    h(
      "tr",
      h("th", { scope: "row" }, first),
      cells.map((cell) => h("td", cell ?? "–")),
    ),
  );
  const scrolls = { tabindex: 0, role: "region", "aria-label": label };
  return h(".table", scrolls, h("table", h("thead", head), h("tbody", body)));
}

export const disclosure = (summary, ...content) =>
  h("details", h("summary", summary), h(".stack", content));

export function toast(text) {
  const note = h(".toast", icon("check"), text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), 4000);
}
