// Adds a data set from two folders, from one that holds both, or from an archive.

import { fill, h } from "../lib/dom.js";
import { acceptAnywhere, acceptDrops, isArchive, pick, topNames, totalSize } from "../lib/files.js";
import { bytes, count, dotted, freeName, stem } from "../lib/format.js";
import { tar } from "../lib/tar.js";
import { action } from "../ui/action.js";
import { checkbox, field, input, nameField, number } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { button, disclosure, iconButton, notice, toast } from "../ui/parts.js";

const SPLIT_NAME = /^(train|test|val)(ing|id|idation)?[-_ ]?[ab]?$|_masks$/i;
const SIDES = [
  ["From", "Pictures of what you have, such as horses"],
  ["To", "Pictures of what you want, such as zebras"],
];

const inFolders = (items) => items.every((item) => item.path.includes("/"));
const folderOf = (items) => inFolders(items) && topNames(items).length === 1 && topNames(items)[0];
const isPacked = (items) => items.length === 1 && isArchive(items[0].file);

/** Whether there are several folders, side by side or within one. */
const hasLayout = (items) => new Set(items.map((item) => item.path.replace(/[^/]*$/, ""))).size > 1;

const hasBothSides = (items) =>
  ["trainA/", "trainB/"].every((folder) => items.some((item) => item.path.includes(folder)));

const packWhole = (items, name) => ({
  file: items.length === 1 ? items[0].file : tar(items, name),
});

/** The form's fields for two sides. The API names the domains after their folders, if it can. */
function packSides(sides, name) {
  const folders = sides.map(folderOf);
  const areUsual = folders.toSorted().join() === "trainA,trainB";
  const areDistinct =
    folders.every((it) => it && !SPLIT_NAME.test(it)) && folders[0] !== folders[1];
  if (areUsual || areDistinct) return { file: tar(sides.flat(), name) };
  if (!sides.some(inFolders)) {
    const [a, b] = sides.map((items) => items.map((item) => item.file));
    return { a, b };
  }
  const moved = sides.flatMap((items, side) =>
    items.map(({ file, path }) => {
      const within = folders[side] ? path.slice(folders[side].length + 1) : path;
      return { file, path: `train${"AB"[side]}/${within}` };
    }),
  );
  return { file: tar(moved, name) };
}

function zone(title, hint, items, buttons, clear) {
  if (!items) return [icon("datasets"), h("b", title), h("small", hint), h(".row", buttons)];
  const name = folderOf(items) || (items.length === 1 ? items[0].path : "Loose files");
  const size = dotted(count(items.length, "file"), bytes(totalSize(items)));
  const remove = iconButton("close", `Remove ${name}`, clear);
  return [icon("check"), h("b", name), h("small", size), remove];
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

  function draw() {
    const drawAfter = (change) => () => (change(), draw());
    SIDES.forEach(([title, hint], side) => {
      const take = (items) => receive(items, side);
      const buttons = [
        button("Folder", () => pick({ webkitdirectory: true }, take)),
        button("Files", () => pick({ multiple: true }, take)),
      ];
      fill(
        zones[side],
        zone(
          title,
          hint,
          sides[side],
          buttons,
          drawAfter(() => (sides[side] = null)),
        ),
      );
      zones[side].classList.toggle("filled", Boolean(sides[side]));
    });
    const buttons = [
      button("Archive", () => pick({}, takeWhole)),
      button("Folder", () => pick({ webkitdirectory: true }, takeWhole)),
    ];
    const hint = "A zip, a tar or a folder with both sides, or with side-by-side pairs";
    fill(
      wholeZone,
      zone(
        "Or everything at once",
        hint,
        whole,
        buttons,
        drawAfter(() => (whole = null)),
      ),
    );
    wholeZone.classList.toggle("filled", Boolean(whole));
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
