// Gets files from drops, pastes and pickers, as a list of { file, path } with folders opened.

import { h } from "./dom.js";

const CLUTTER = /(^|\/)(\.[^/]*|__macosx|thumbs\.db|desktop\.ini)(\/|$)/i;

export const isArchive = (file) => /\.(zip|tar|tgz|tbz2?|txz|tzst|gz|bz2|xz|zst)$/i.test(file.name);
export const isVideo = (file) => /\.(mp4|m4v|mov|mkv|webm|avi|m2?ts)$/i.test(file.name);
export const totalSize = (items) => items.reduce((sum, item) => sum + item.file.size, 0);

/** The names of the folders and loose files that were chosen. */
export const topNames = (items) => [...new Set(items.map((item) => item.path.split("/")[0]))];

const tidied = (items) => items.filter((item) => !CLUTTER.test(item.path));
const listed = (files) =>
  tidied([...files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));

async function walk(entry) {
  const path = entry.fullPath.slice(1);
  if (CLUTTER.test(path)) return [];
  if (entry.isFile) {
    // A broken link has no file, and is no reason to refuse its folder.
    return new Promise((done) =>
      entry.file(
        (file) => done([{ file, path }]),
        () => done([]),
      ),
    );
  }
  const reader = entry.createReader();
  const found = [];
  // A folder is read about a hundred entries at a time.
  for (let some; (some = await new Promise((done) => reader.readEntries(done))).length;) {
    found.push(await Promise.all(some.map(walk)));
  }
  return found.flat(2);
}

async function transferred({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return listed(files);
  return (await Promise.all(entries.map(walk))).flat();
}

/** Opens the system's picker, whose <input> gets the attributes. */
export function pick(attributes, receive) {
  const onchange = ({ target }) => target.files.length && receive(listed(target.files));
  const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
  document.querySelector("body > [type=file]")?.remove();
  document.body.append(input); // Safari may discard one that is not on the page.
  input.click();
}

/** Takes files that are dropped on the element, which has the class "dragging" meanwhile. */
export function acceptDrops(element, receive, signal) {
  let timer;
  const listen = (type, handle) => {
    const ifFiles = (event) => event.dataTransfer.types.includes("Files") && handle(event);
    element.addEventListener(type, ifFiles, { signal });
  };
  listen("dragover", (event) => {
    event.stopPropagation(); // The innermost target has the drop to itself.
    event.preventDefault();
    element.classList.add("dragging");
    // "dragleave" also comes between children, and not at all when a drag is called off.
    clearTimeout(timer);
    timer = setTimeout(() => element.classList.remove("dragging"), 400);
  });
  listen("drop", async (event) => {
    event.stopPropagation();
    event.preventDefault();
    element.classList.remove("dragging");
    receive(await transferred(event.dataTransfer));
  });
}

/** Takes files that are dropped or pasted anywhere on the page. */
export function acceptAnywhere(receive, signal) {
  const unlessInDialog = (items) => document.querySelector("dialog[open]") || receive(items);
  acceptDrops(document.body, unlessInDialog, signal);
  const paste = (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    unlessInDialog(listed(event.clipboardData.files));
  };
  addEventListener("paste", paste, { signal });
}
