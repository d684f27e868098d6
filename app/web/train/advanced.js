// The method and its options. It knows no method by name: all comes from GET /methods.

import { fill, h } from "../lib/dom.js";
import {
  field,
  input,
  number,
  scaleField,
  select,
  setChoices,
  sizeField,
  valuesOf,
} from "../ui/fields.js";
import { disclosure } from "../ui/parts.js";
import { optionFields } from "./options.js";

const RECIPES = { fast: "Fast", paper: "As in the paper" };

export function advanced(methods, models) {
  const method = select(
    "method",
    methods.map((it) => it.name),
  );
  const [recipe, variant] = [select("recipe", []), select("variant", [])];
  const methodField = field("Method", method, " ");
  const starts = models.filter((it) => it.uses.includes("translate")).map((it) => it.name);
  const options = h(".fields.options");
  const search = h("input", { type: "search", placeholder: "Name or purpose", oninput: filter });
  const nothing = h("p.muted", "No option matches.");

  function filter() {
    const words = search.value.toLowerCase().replaceAll("_", " ").trim();
    for (const { firstChild: label, lastChild: last } of options.children) {
      const text = `${label.textContent} ${last.matches("small") ? last.textContent : ""}`;
      label.parentElement.hidden = !text.toLowerCase().replaceAll("_", " ").includes(words);
    }
    nothing.hidden = Boolean(options.querySelector(".field:not([hidden])"));
  }

  function update() {
    const chosen = methods[method.selectedIndex];
    methodField.querySelector("small").textContent = chosen.summary;
    setChoices(
      recipe,
      chosen.recipes.map((it) => [it, RECIPES[it]]),
      recipe.value,
    );
    setChoices(variant, [["", "None"], ...chosen.variants], variant.value);
    variant.disabled = !chosen.variants.length;
    fill(options, optionFields(chosen.options, chosen.presets[recipe.value], valuesOf(options)));
    filter();
  }
  method.oninput = recipe.oninput = update;
  search.onkeydown = (event) => event.key === "Enter" && event.preventDefault(); // not "Start"
  update();

  const element = disclosure(
    "Advanced",
    h(
      ".fields",
      methodField,
      field("Recipe", recipe),
      field("Variant", variant),
      field("Start from", select("init", [["", "Scratch"], ...starts])),
      scaleField(),
      sizeField(),
      field("Steps", number("steps", { min: 1 }), "Instead of minutes"),
      field("Seed", number("seed", { min: 0, placeholder: 0 })),
      field("Credits", input("credits"), "Sources and terms, for the model’s card"),
    ),
    h("h3", "Options"),
    h("p.muted", "Empty ones keep the recipe’s value, which a variant or the data may adjust."),
    field("Find an option", search),
    options,
    nothing,
  );
  element.classList.add("advanced");
  return { element, method };
}
