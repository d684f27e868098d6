// Shows a shell command, with a button that copies it.

import { curl } from "../lib/curl.js";
import { fill, h } from "../lib/dom.js";
import { iconButton, toast } from "./parts.js";

const UNBROKEN = 48;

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
  // A short option stays on one line with its value. A long one breaks anywhere.
  const keep = (part) => (part.length > UNBROKEN ? part : h("span", part));
  const parts = text.split(/(?<= )(?=-\S|http|curl)/).map(keep);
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
