// What a translate, predict or evaluate job has made, or why any job has failed.

import { path, send } from "../api.js";
import { blobUrl, fill, h } from "../lib/dom.js";
import { count, dotted, whole } from "../lib/format.js";
import { imageOf } from "../lib/pictures.js";
import { storedFiles } from "../lib/zip.js";
import { action } from "../ui/action.js";
import { button, errorNotice, notice, working } from "../ui/parts.js";
import { Viewer } from "../ui/viewer.js";
import { metricsTable } from "./scores.js";

const PICTURE = /\.(jpe?g|png|webp|gif|avif|bmp)$/i;
const VIDEO = /\.(mp4|m4v|mov|webm)$/i;
const GALLERY = 24;
const UNASKED_FILES = 200; // A larger zip is fetched only when the user wants it.

async function gallery(zip, signal) {
  const files = await storedFiles(zip, PICTURE, GALLERY);
  const square = async ({ name, blob }) =>
    h("span.thumbnail", { title: name }, await imageOf(blob, name, signal));
  return h(".gallery", await Promise.all(files.map(square)));
}

async function picture(blob, original, signal) {
  const after = await imageOf(blob, "The translation", signal);
  if (!after) return null;
  const before = original && (await imageOf(original, "Your picture", signal));
  const viewer = new Viewer();
  return [fill(viewer.element, viewer.frame(before, after)), viewer.controls];
}

function video(blob, signal) {
  const onerror = ({ target }) =>
    target.replaceWith(
      notice("info", "This browser cannot play the video. Download it to see it."),
    );
  return h("video", {
    src: blobUrl(blob, signal),
    controls: true,
    loop: true,
    playsinline: true,
    onerror,
  });
}

function showing(call, show, unasked, signal) {
  const element = h(".stack");
  async function load() {
    fill(element, working("Fetching the result…"));
    try {
      fill(element, await show(await send(call, { signal })));
    } catch (error) {
      fill(element, errorNotice(error, load));
    }
  }
  if (unasked) load();
  else fill(element, h(".row", button("Show the first pictures", load)));
  return element;
}

function failures(failed) {
  const files = h(
    "ul.files",
    { tabindex: 0 },
    failed.map((it) => h("li", `${it.file}: ${it.reason}`)),
  );
  return notice(
    "warning",
    h("b", `${count(failed.length, "file")} could not be translated`),
    files,
  );
}

/** `original` is the uploaded file, if the page still has it. */
export function jobOutput(job, signal, original) {
  if (job.error) return notice("error", h("b", "The job failed"), h("p", job.error));
  if (!job.result || job.kind === "train") return null;
  const { metrics, file = `${job.request.model}-scores.json` } = job.result;
  const call = { path: path`jobs/${job.id}/result`, saveAs: file };
  const files = metrics.translated ?? metrics.counts?.pictures;
  const show =
    (VIDEO.test(file) && ((blob) => video(blob, signal))) ||
    (PICTURE.test(file) && ((blob) => picture(blob, original, signal))) ||
    (file.endsWith(".zip") && ((blob) => gallery(blob, signal)));
  const tally = dotted(
    files && `${count(files, "file")} ${job.kind === "predict" ? "labelled" : "translated"}`,
    metrics.copied && `${whole(metrics.copied)} copied`,
  );
  const beside = h("span.muted", tally);
  return [
    metricsTable(metrics),
    metrics.failed?.length > 0 && failures(metrics.failed),
    job.expired
      ? notice(
          "info",
          "The result has expired, and is no longer kept. Start a new job to get it again.",
        )
      : [
          show && showing(call, show, files <= UNASKED_FILES, signal),
          action({
            label: "Download",
            icon: "download",
            busy: "Downloading…",
            beside,
            call: () => call,
          }),
        ],
  ];
}
