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
  // Each word stays whole, or a line could break inside an option such as -F.
  const code = h("code", { tabindex: 0 }, text.split(/(?<= )/).map((word) => h("span", word)));
  return h(".command", code, iconButton("copy", "Copy the command", () => copy(code)));
}

/** A place for the curl commands of some calls. `show` replaces them. */
export function commands(...calls) {
  const element = h(".commands");
  element.show = (...shown) =>
    fill(element, shown.length > 0 && commandLine(shown.map(curl).join("\n")));
  return element.show(...calls);
}
