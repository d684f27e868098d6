// A task network's answer: the likeliest classes, or a mask with its legend.

import { h } from "../lib/dom.js";
import { percent, stem } from "../lib/format.js";
import { imageOf } from "../lib/pictures.js";
import { meter } from "../ui/parts.js";
import { sizeOf } from "./translation.js";

const LISTED_CLASSES = 5;
const COUNTED_PX = 256;

/** A function from a mask's value to its colour, read from the PNG's own palette. */
async function paletteOf(png) {
  const start = new Uint8Array(await png.slice(0, 2048).arrayBuffer());
  const offset = String.fromCharCode(...start).indexOf("PLTE") + 4;
  return (value) => start.slice(offset + 3 * value, offset + 3 * value + 3).join(" ");
}

/** How much of the image each colour covers. */
function sharesOf(image) {
  const context = h("canvas", { width: COUNTED_PX, height: COUNTED_PX }).getContext("2d");
  context.imageSmoothingEnabled = false;
  context.drawImage(image, 0, 0, COUNTED_PX, COUNTED_PX);
  const { data } = context.getImageData(0, 0, COUNTED_PX, COUNTED_PX);
  const shares = {};
  for (let at = 0; at < data.length; at += 4) {
    const colour = data.subarray(at, at + 3).join(" ");
    shares[colour] = (shares[colour] ?? 0) + 1 / COUNTED_PX ** 2;
  }
  return shares;
}

async function legend(png, mask, { classes, indices }) {
  const [colourOf, shares] = [await paletteOf(png), sharesOf(mask)];
  const entries = classes
    .map((name, number) => ({ name, colour: colourOf(indices[number]) }))
    .filter(({ colour }) => shares[colour])
    .sort((one, other) => shares[other.colour] - shares[one.colour])
    .map(({ name, colour }) => {
      const share = shares[colour] < 0.005 ? "<1%" : percent(shares[colour]);
      return h("span", { vars: { colour: `rgb(${colour})` } }, h("i"), name, h("b", share));
    });
  return h(".legend.classes", entries);
}

function verdict({ label, scores }) {
  const likeliest = Object.entries(scores).sort(([, one], [, other]) => other - one);
  const bars = likeliest.slice(0, LISTED_CLASSES).map(([name, share]) => meter(name, share));
  return h(".verdict", h("small", "Most likely"), h("strong", label), h(".meters", bars));
}

export function prediction({ file, before, viewer }) {
  return {
    busy: "Looking…",
    call: (model) => ({
      path: "predict",
      form: { image: file, model: model.name },
      saveAs: model.architecture.indices && `${stem(file.name)}-${model.name}.png`,
    }),
    async show(answer, { architecture }, signal) {
      const picture = await before;
      if (!architecture.indices) {
        return { content: h(".classified", picture && viewer.frame(picture), verdict(answer)) };
      }
      const mask = await imageOf(answer, "The mask", signal);
      mask.classList.add("mask");
      const content = [
        viewer.frame(picture, mask, ["Picture", "Mask"]),
        await legend(answer, mask, architecture),
      ];
      return { content, summary: sizeOf(mask) };
    },
  };
}
