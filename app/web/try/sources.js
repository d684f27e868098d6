// Where pictures come from: pickers, the camera, the example photo and the user's data sets.

import { curl, madeBy } from "../lib/curl.js";
import { fill, h, isTouched } from "../lib/dom.js";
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
    takesMany && !isTouched() && button("Folder", folder, { icon: "datasets" }),
    button("Camera", () => photograph(receive), { icon: "camera" }),
  ];
}

/** The folders whose samples to offer: what the model reads first, then both sides of the rest. */
function exampleFolders(model, datasets) {
  const own = datasetOf(model, datasets);
  const sides = own ? [[own, model.source === "B" ? "B" : "A"]] : [];
  // Digits are of little use to a model for photos.
  const unlike = ({ report }) => Math.abs(Math.log(report.short_side.trainA / model.size));
  for (const dataset of datasets.filter((it) => it !== own).sort((a, b) => unlike(a) - unlike(b))) {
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
      receive([{ file: madeBy(file, curl({ path, flags: "-s" })), path: file.name }]);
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
  const title = h(
    "header",
    h("h2", "Examples"),
    h("small", credit, outward(LICENCE, "CC BY-SA 4.0")),
  );
  return { element: h("section.examples", title, strip, status), offerFor, takePhoto };
}

export function welcome(takesMany, receive, takePhoto) {
  const [title, first] = isTouched()
    ? ["Choose a picture", "Or take one."]
    : ["Drop a picture here", "Or paste one."];
  const text = takesMany ? `${first} Several files or a video work too.` : first;
  const sample = h(
    "button.sample",
    { type: "button", onclick: takePhoto },
    h("img", { src: PHOTO, alt: "" }),
    h("span", "Try this photo"),
  );
  const words = [h("h2", title), h("p", text)];
  const buttons = h(".row", sourceButtons(takesMany, receive, "primary"));
  return h(".welcome", takesMany && sample, words, buttons);
}
