// Labelled form controls. A control's name is its field in the API.

import { fill, h, newId } from "../lib/dom.js";

export function field(label, control, hint) {
  control.id = newId();
  const help = hint && h("small", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h(".field", h("label", { for: control.id }, label), control, help);
}

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

export const number = (name, attributes = {}) => input(name, { type: "number", ...attributes });

/** Choices are values, or [value, label]. */
export function setChoices(element, choices, chosen) {
  const option = ([value, label = value]) =>
    h("option", { value, selected: value === chosen }, label);
  return fill(
    element,
    choices.map((choice) => option([choice].flat())),
  );
}

export const select = (name, choices, chosen) => setChoices(h("select", { name }), choices, chosen);

export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

export function nameField(label, value) {
  const control = input("name", { value, required: true, autocapitalize: "off" });
  return field(label, control, "Letters, digits, dashes and dots, without spaces");
}

export function scaleField(chosen) {
  const choices = [
    ["", "Automatic"],
    ["fit", "Fit: keep the photo’s detail"],
    ["resize", "Resize: redraw it all"],
    ["native", "Native: pixel for pixel"],
  ];
  return field("Scale", select("scale", choices, chosen));
}

export function sizeField(value) {
  const control = number("size", { value, min: 16, max: 2048, placeholder: "Automatic" });
  return field("Working size in px", control);
}

/** The filled-in controls within an element, by name. Empty ones leave the API its default. */
export function valuesOf(element) {
  const values = {};
  for (const control of element.querySelectorAll("input[name], select[name]")) {
    const { name, type, value, checked, disabled } = control;
    if (disabled || !value.trim() || (["checkbox", "radio"].includes(type) && !checked)) continue;
    if (type === "checkbox") values[name] = true;
    else values[name] = ["number", "range"].includes(type) ? Number(value) : value.trim();
  }
  return values;
}
