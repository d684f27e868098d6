// How long to train, in minutes.

import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { field, number } from "../ui/fields.js";

const USUAL_MINUTES = [5, 15, 30, 60, 240];

export function minutesField(value) {
  const minutes = number("minutes", { value, min: 0.01, step: "any", required: true });
  const choose = (choice) => {
    minutes.value = choice;
    minutes.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const buttons = USUAL_MINUTES.map((choice) =>
    h("button", { type: "button", onclick: () => choose(choice) }, duration(60 * choice)),
  );
  const mark = () =>
    buttons.forEach((it, at) => (it.ariaPressed = USUAL_MINUTES[at] === Number(minutes.value)));
  minutes.addEventListener("input", mark);
  mark();
  const usual = h(".tabs", { role: "group", "aria-label": "Usual times" }, buttons);
  return h(".budget", field("Minutes", minutes), usual);
}
