// Where pictures come from: pickers, the camera, the example photo and the user's data sets.

import { curl, madeBy } from "../lib/curl.js";
import { fill, h } from "../lib/dom.js";
import { pick } from "../lib/files.js";
import { stem } from "../lib/format.js";
import { fetchPicture, samplePath, thumbnail } from "../lib/pictures.js";
import { bandCount, datasetOf } from "../library/describe.js";
import { button, errorNotice } from "../ui/parts.js";
import { photograph } from "./camera.js";

const PHOTO = "static/images/horse.jpg";
const PHOTO_PAGE = "https://commons.wikimedia.org/wiki/File:Zaniskari_Horse_in_Ladakh.jpg";
const LICENCE = "https://creativecommons.org/licenses/by-sa/4.0/";
const EXAMPLES = 16;

export function sourceButtons(takesMany, receive, look) {
  const choose = () => pick({ multiple: takesMany }, receive);
  const folder = () => pick({ webkitdirectory: true }, receive);
  return [
    button(takesMany ? "Choose files" : "Choose a picture", choose, { icon: "upload", look }),
    takesMany && button("Folder", folder, { icon: "datasets" }),
    button("Camera", () => photograph(receive), { icon: "camera" }),
  ];
}

/** The folders whose samples to offer: what the model reads, or else both sides of everything. */
function exampleFolders(model, datasets) {
  const own = datasetOf(model, datasets);
  const sides = own ? [[own, model.source === "B" ? "B" : "A"]] : [];
  for (const dataset of datasets.filter((it) => it !== own)) {
    sides.push([dataset, "A"], [dataset, "B"]);
  }
  return sides
    .filter(([dataset, domain]) => [1, 3].includes(bandCount(dataset, domain)))
    .map(([dataset, domain]) => {
      const { samples } = dataset.report;
      const folder = samples[`test${domain}`]?.length ? `test${domain}` : `train${domain}`;
      return { dataset, folder, names: samples[folder] ?? [], isOwn: dataset === own };
    });
}

export function examples(receive, signal) {
  const status = h(".status");
  const strip = h(".strip");

  async function take(path, version, name) {
    fill(status);
    try {
      const blob = await fetchPicture(path, version, signal);
      const ending = blob.type === "image/png" ? "png" : "jpg";
      const file = new File([blob], `${stem(name.split("/").pop())}.${ending}`);
      receive([{ file: madeBy(file, `${curl({ path })} -s`), path: file.name }]);
    } catch (error) {
      if (!signal.aborted) fill(status, errorNotice(error));
    }
  }
  const takePhoto = () => take(PHOTO, "", "horse");
  const example = (label, onclick, picture) =>
    h("button.example", { type: "button", "aria-label": `Example: ${label}`, onclick }, picture);

  function samples({ dataset, folder, names, isOwn }, _, all) {
    const most = isOwn ? names.length : Math.max(2, Math.floor(EXAMPLES / all.length));
    return names.slice(0, most).map((name, number) => {
      const onclick = () => take(samplePath(dataset, folder, number), dataset.created_at, name);
      const picture = thumbnail(dataset, folder, number, signal);
      return example(`${name} from ${dataset.name}`, onclick, picture);
    });
  }

  let shownFor;
  function offerFor(model, datasets) {
    const folders = exampleFolders(model, datasets);
    const key = folders.map(({ dataset, folder }) => `${dataset.name}/${folder}`).join();
    if (key === shownFor) return;
    shownFor = key;
    const photo = h("span.thumbnail", h("img", { src: PHOTO, alt: "" }));
    fill(strip, example("a horse", takePhoto, photo), folders.flatMap(samples).slice(0, EXAMPLES));
  }

  const outward = (href, text) => h("a", { href, target: "_blank", rel: "noreferrer" }, text);
  const credit = ["Horse ", outward(PHOTO_PAGE, "photo by Eatcha"), ", cropped, "];
  const title = h("header", h("h2", "Examples"), h("small", credit, outward(LICENCE, "CC BY-SA 4.0")));
  return { element: h("section.examples", title, strip, status), offerFor, takePhoto };
}

export function welcome(takesMany, receive, takePhoto) {
  const text = takesMany
    ? "Or paste one. Several files, a folder or a video work too."
    : "Or paste one. The answer appears at once.";
  const sample = h(
    "button.sample",
    { type: "button", onclick: takePhoto },
    h("img", { src: PHOTO, alt: "" }),
    h("span", "Try this photo"),
  );
  const words = [h("h2", "Drop a picture here"), h("p", text)];
  const buttons = h(".row", sourceButtons(takesMany, receive, "primary"));
  return h(".welcome", takesMany && sample, words, buttons);
}
