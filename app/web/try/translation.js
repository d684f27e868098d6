// Translating one picture: its settings, its call, and how the result is shown.

import { h } from "../lib/dom.js";
import { percent, stem } from "../lib/format.js";
import { anyImageOf } from "../lib/pictures.js";
import { field, input, scaleField, select, sizeField, valuesOf } from "../ui/fields.js";
import { disclosure, notice } from "../ui/parts.js";

const FORMATS = ["png", "jpeg", "webp", "tiff", "avif", "bmp", "gif"];

export const sizeOf = (image) => image && `${image.naturalWidth} × ${image.naturalHeight}`;

export function translateSettings({ strength = 1, scale, size, format }) {
  const slider = input("strength", { type: "range", min: 0, max: 1, step: 0.05, value: strength });
  const level = h("span.level", { "aria-hidden": "true" });
  const showLevel = () => (level.textContent = slider.ariaValueText = percent(slider.value));
  slider.addEventListener("input", showLevel);
  showLevel();
  const formats = [["", "Same as the input"], ...FORMATS.map((it) => [it, it.toUpperCase()])];
  const more = disclosure(
    "More settings",
    scaleField(scale),
    sizeField(size),
    field("File format", select("format", formats, format)),
  );
  more.open = Boolean(scale || size || format);
  const element = h("section.settings.stack", h(".slider", field("Strength", slider), level), more);
  const values = () => ({
    ...valuesOf(element),
    ...(slider.value === "1" && { strength: undefined }),
  });
  return { element, values };
}

export const translateCall = (image, model, settings) => ({
  path: "translate",
  form: { image, model: model.name, ...settings },
});

/** `before` is the promise of the input's image, or of null. */
export function translation({ file, before, viewer, settings }) {
  return {
    busy: "Translating…",
    call(model, answer) {
      const format =
        answer?.type.split("/")[1] ?? settings.format ?? file.name.match(/\.(\w+)$/)?.[1];
      const ending = (format ?? "png").toLowerCase().replace(/^(jpeg|hei[cf]|hif|mpo)$/, "jpg");
      const saveAs = `${stem(file.name)}-${model.name}.${ending}`;
      return { ...translateCall(file, model, settings), saveAs };
    },
    async show(blob, _, signal) {
      const after = await anyImageOf(blob, "The translation", signal);
      const content = after
        ? viewer.frame(await before, after)
        : notice(
            "info",
            "The result is ready, but a browser cannot show it. Download it to see it.",
          );
      return { content, summary: sizeOf(after) };
    },
  };
}
