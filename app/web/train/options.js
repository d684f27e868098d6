// A control for each of a method's options, made from its JSON Schema.

import { h } from "../lib/dom.js";
import { field, input, number, select } from "../ui/fields.js";

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

/** Text that is not JSON is a word, such as `lsgan`. The API judges both. */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Every value that the schema allows, if they can be listed. */
function choicesOf(schema) {
  if (schema.anyOf) {
    const each = schema.anyOf.map(choicesOf);
    return each.every(Boolean) ? each.flat() : null;
  }
  if ("const" in schema) return [schema.const];
  return schema.enum ?? { boolean: [true, false], null: [null] }[schema.type];
}

function controlFor(name, schema, preset) {
  const choices = choicesOf(schema);
  if (choices) {
    const listed = choices.map((value) => [JSON.stringify(value), asText(value)]);
    return select(name, [["", `Default (${asText(preset)})`], ...listed]);
  }
  const placeholder = asText(preset);
  if (!["integer", "number"].includes(schema.type)) return input(name, { placeholder });
  const step = schema.type === "integer" ? 1 : "any";
  return number(name, { placeholder, step, min: schema.minimum, max: schema.maximum });
}

/** `typed` holds the text of controls that the user has filled in, by their names. */
export function optionFields(schema, preset, typed) {
  return Object.entries(schema.properties).map(([key, own]) => {
    const shared = schema.$defs?.[own.$ref?.split("/").pop()];
    const property = { ...shared, ...own };
    const control = controlFor(`options.${key}`, property, preset[key] ?? null);
    control.value = typed[control.name] ?? "";
    return field(h("code", key), control, property.description && withCode(property.description));
  });
}

/** A form's values as a request: those named `options.x` go into `options`. */
export function withOptions(values) {
  const request = {};
  for (const [name, value] of Object.entries(values)) {
    const [, key] = name.split("options.");
    if (key) (request.options ??= {})[key] = parsed(value);
    else request[name] = value;
  }
  return request;
}
