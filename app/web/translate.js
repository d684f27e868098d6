// The translate view: a picture and a model in, before and after out.

import { listModels, signIn, translate } from "./api.js";

const element = (id) => document.getElementById(id);
const [picture, model, download] = ["picture", "model", "download"].map(element);
let latest = new AbortController();

function say(text, isError = false) {
  element("status").textContent = text;
  element("status").classList.toggle("error", isError);
}

function report(error) {
  say(error.message, true);
  if (error.status === 401) element("sign-in").hidden = false;
}

function show(id, blob) {
  const image = element(id);
  URL.revokeObjectURL(image.src);
  image.hidden = !blob;
  if (blob) image.src = URL.createObjectURL(blob);
  return image.src;
}

async function loadModels() {
  const chosen = model.value || "horse2zebra";
  const names = (await listModels())
    .filter((card) => card.uses.includes("translate"))
    .map((card) => card.name);
  model.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

async function run() {
  const image = picture.files[0];
  if (!image) return;
  latest.abort();
  const { signal } = (latest = new AbortController());
  // Browsers cannot show these. At strength 0 the service returns the input as a PNG.
  const needsPng = /\.(tiff?|hei[cf])$/i.test(image.name);
  const fields = { image, model: model.value, ...(needsPng && { format: "png" }) };
  show("before", needsPng ? null : image);
  show("after", null);
  download.hidden = true;
  say("Translating…");
  try {
    const started = performance.now();
    const result = await translate(fields, signal);
    say(`Translated in ${((performance.now() - started) / 1000).toFixed(2)} s.`);
    download.href = show("after", result);
    const stem = image.name.replace(/\.[^.]*$/, "");
    download.download = `${stem}-${model.value}.${result.type.split("/")[1]}`;
    download.hidden = false;
    if (needsPng) show("before", await translate({ ...fields, strength: 0 }, signal));
  } catch (error) {
    if (!signal.aborted) report(error);
  }
}

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  picture.files = files;
  run();
}

picture.addEventListener("change", run);
model.addEventListener("change", run);
element("before").addEventListener("error", () => show("before", null));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => take(event, event.dataTransfer.files));
addEventListener("paste", (event) => take(event, event.clipboardData.files));
// A model may have finished training while the user was in another window.
addEventListener("focus", () => loadModels().catch(report));
element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(element("key").value.trim());
  element("sign-in").hidden = true;
  say("");
  loadModels().then(run, report);
});
loadModels().catch(report);
