// Adds a data set from two folders, from one that holds both, or from an archive.

import { fill, h } from "../lib/dom.js";
import { acceptAnywhere, acceptDrops, pick, topNames, totalSize } from "../lib/files.js";
import { bytes, count, dotted, freeName, stem } from "../lib/format.js";
import { action } from "../ui/action.js";
import { checkbox, field, input, nameField, number } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { button, disclosure, iconButton, notice, toast } from "../ui/parts.js";
import {
  folderOf,
  hasBothSides,
  hasLayout,
  inFolders,
  isPacked,
  packSides,
  packWhole,
} from "./packing.js";

const WHOLE = [
  "Or everything at once",
  "A zip, a tar or a folder with both sides, or with side-by-side pairs",
];
const SIDES = [
  ["From", "Pictures of what you have, such as horses"],
  ["To", "Pictures of what you want, such as zebras"],
];

/** `pickers` are the attributes of each button's file input, by its label. */
function showZone(element, [title, hint], items, pickers, take, clear) {
  element.classList.toggle("filled", Boolean(items));
  if (!items) {
    const opener = ([label, attributes]) => button(label, () => pick(attributes, take));
    const buttons = h(".row", Object.entries(pickers).map(opener));
    return fill(element, icon("datasets"), h("b", title), h("small", hint), buttons);
  }
  const name = folderOf(items) || (items.length === 1 ? items[0].path : "Loose files");
  const size = dotted(count(items.length, "file"), bytes(totalSize(items)));
  const remove = iconButton("close", `Remove ${name}`, clear);
  return fill(element, icon("check"), h("b", name), h("small", size), remove);
}

function details(name) {
  const labels = h(
    ".fields",
    field("Class names", input("classes"), "For the values 0, 1, …, such as sky,road"),
    field("Unlabelled value", number("ignore_index"), "In masks. By default 255"),
  );
  const paired = checkbox("Same-named files show the same scene", { name: "paired" });
  return [nameField("Data set name", name), disclosure("Pairs and labels", paired, labels)];
}

/** `done` gets the data set, and the direction from the first folder to the second. */
export function datasetUpload(taken, done, signal) {
  let [sides, whole] = [[null, null], null];
  const zones = SIDES.map(([title]) => h(".dropzone", { role: "group", "aria-label": title }));
  const wholeZone = h(".dropzone.wide", { role: "group", "aria-label": "Everything at once" });
  const pair = h(".pair", zones[0], h("span.between", icon("arrow")), zones[1]);
  const rest = h(".stack");

  /** `target` is a side's number or "whole", if the user has said where the files belong. */
  function receive(items, target) {
    if (!items.length) return fill(rest, notice("error", "There are no files in that folder."));
    const tops = topNames(items);
    if (tops.length === 2 && inFolders(items)) {
      whole = null;
      sides = tops.map((top) => items.filter((item) => item.path.startsWith(`${top}/`)));
    } else if (
      isPacked(items) ||
      hasBothSides(items) ||
      target === "whole" ||
      (target === undefined && hasLayout(items))
    ) {
      whole = items;
    } else {
      whole = null;
      sides[target ?? (sides[0] ? 1 : 0)] = items;
    }
    draw();
  }
  const takeWhole = (items) => receive(items, "whole");

  function form() {
    const wish = whole ? stem(topNames(whole)[0]) : sides.map(folderOf).filter(Boolean).join("-");
    const name = freeName(wish, taken, "pictures");
    const files = whole ? packWhole(whole, name) : packSides(sides, name);
    const first = !whole && folderOf(sides[0]);
    // No signal: an upload goes on while the user looks at another view.
    return action({
      label: "Add data set",
      busy: "Checking every picture…",
      uploads: true,
      content: details(name),
      call: (values) => ({ path: "datasets", form: { ...values, ...files } }),
      done(dataset) {
        const isTurned = dataset.report.domains.B === first && first !== folderOf(sides[1]);
        toast(`Added ${dataset.name}`);
        if (!signal.aborted) done(dataset, isTurned ? "BtoA" : "AtoB");
      },
    });
  }

  function clear(target) {
    if (target === "whole") whole = null;
    else sides[target] = null;
    draw();
  }

  function draw() {
    const Folder = { webkitdirectory: true };
    SIDES.forEach((words, side) => {
      const [pickers, take] = [{ Folder, Files: { multiple: true } }, (it) => receive(it, side)];
      showZone(zones[side], words, sides[side], pickers, take, () => clear(side));
    });
    showZone(wholeZone, WHOLE, whole, { Archive: {}, Folder }, takeWhole, () => clear("whole"));
    pair.hidden = Boolean(whole);
    wholeZone.hidden = !whole && sides.some(Boolean);
    fill(rest, (whole || sides.every(Boolean)) && form());
    (rest.querySelector("input") ?? pair.querySelector(".dropzone:not(.filled) button"))?.focus();
  }

  zones.forEach((element, side) => acceptDrops(element, (items) => receive(items, side), signal));
  acceptDrops(wholeZone, takeWhole, signal);
  acceptAnywhere(receive, signal);
  draw();
  return h(".upload.stack", pair, wholeZone, rest);
}
