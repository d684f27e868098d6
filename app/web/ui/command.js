// Shows a shell command, with a button that copies it.

import { curl } from "../lib/curl.js";
import { fill, h } from "../lib/dom.js";
import { iconButton, toast } from "./parts.js";

async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // There is no clipboard API on plain HTTP.
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) return;
  }
  toast("Command copied");
}

export function commandLine(text) {
  // Lines break between options, and not within one.
  const parts = text.split(/(?<= )(?=-\S|http|curl)/).map((part) => h("span", part));
  const code = h("code", { tabindex: 0 }, parts);
  return h(
    ".command",
    code,
    iconButton("copy", "Copy the command", () => copy(code)),
  );
}

/** A place for the curl commands of some calls. `show` replaces them. */
export function commands(...calls) {
  const element = h(".commands");
  element.show = (...shown) => fill(element, shown.map(curl).map(commandLine));
  return element.show(...calls);
}
