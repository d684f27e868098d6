// Tells what the files of a new data set are, and packs them as the API takes them.

import { isArchive, topNames } from "../lib/files.js";
import { tar } from "../lib/tar.js";

const SPLIT_NAME = /^(train|test|val)(ing|id|idation)?[-_ ]?[ab]?$|_masks$/i;

export const inFolders = (items) => items.every((item) => item.path.includes("/"));
export const folderOf = (items) =>
  inFolders(items) && topNames(items).length === 1 && topNames(items)[0];
export const isPacked = (items) => items.length === 1 && isArchive(items[0].file);

/** Whether there are several folders, side by side or within one. */
export const hasLayout = (items) =>
  new Set(items.map((item) => item.path.replace(/[^/]*$/, ""))).size > 1;

export const hasBothSides = (items) =>
  ["trainA/", "trainB/"].every((folder) => items.some((item) => item.path.includes(folder)));

export const packWhole = (items, name) => ({
  file: items.length === 1 ? items[0].file : tar(items, name),
});

/** The form's fields for two sides. The API names the domains after their folders, if it can. */
export function packSides(sides, name) {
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
