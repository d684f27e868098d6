// Shows pictures that need the API key, or that a browser cannot read.

import { get, path, send } from "../api.js";
import { blobUrl, h } from "./dom.js";
import { Turns } from "./tasks.js";

const KEPT = 200;
const BLOCKY_PX = 100; // Smaller pictures show their pixels rather than a blur.
const fetches = new Turns(2);
const blobs = new Map();

export const samplePath = (dataset, folder, number) =>
  path`datasets/${dataset.name}/samples/${folder}/${number}`;

/** `version` tells apart pictures that have had the same address. */
export async function fetchPicture(path, version, signal) {
  const key = `${path} ${version}`;
  if (!blobs.has(key)) blobs.set(key, await fetches.take(() => get(path, signal)));
  const blob = blobs.get(key);
  if (blobs.size > KEPT) blobs.delete(blobs.keys().next().value);
  return blob;
}

/** A decoded <img>, or null if the browser cannot read the blob. */
export function imageOf(blob, alt, signal) {
  const image = h("img", { src: blobUrl(blob, signal), alt, draggable: "false" });
  return new Promise((resolve) => {
    image.onerror = () => resolve(null);
    image.onload = () => {
      image.classList.toggle("blocky", image.naturalWidth < BLOCKY_PX);
      resolve(image);
    };
  });
}

/** The same, with the service's help for TIFF and HEIC. Null for other bands, or a huge file. */
export async function anyImageOf(blob, alt, signal) {
  const image = await imageOf(blob, alt, signal);
  if (image) return image;
  // At strength 0 a translation is its input, so this only converts it.
  const form = { image: blob, strength: 0, size: 16, format: "jpeg" };
  const jpeg = await send({ path: "translate", form }, { signal }).catch(() => null);
  return jpeg && imageOf(jpeg, alt, signal);
}

/** A square with one of a data set's samples, fetched once it is near the screen. */
export function thumbnail(dataset, folder, number, signal) {
  const alt = dataset.report.samples[folder][number];
  const square = h("span.thumbnail", { title: alt });
  const load = async ([{ isIntersecting }]) => {
    if (!isIntersecting) return;
    watcher.disconnect();
    try {
      const path = samplePath(dataset, folder, number);
      const blob = await fetchPicture(path, dataset.created_at, signal);
      square.append((await imageOf(blob, alt, signal)) ?? "");
    } catch (error) {
      square.title = error.message;
    }
  };
  const watcher = new IntersectionObserver(load, { rootMargin: "200px" });
  watcher.observe(square);
  signal.addEventListener("abort", () => watcher.disconnect());
  return square;
}
