// Sends a call with large files, showing how far they have come, with a way to stop.

import { send } from "../api.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { button, progressBar, working } from "./parts.js";

/** `afterwards` says what the service does once it has the files. */
export async function upload(call, status, afterwards, signal) {
  const ended = new AbortController();
  const stop = () => ended.abort(new Error("The upload was stopped."));
  const [bar, words] = [progressBar("Upload", 0), h("span", "Uploading…")];
  fill(status, bar, h("header", working(words), button("Stop", stop, { look: "quiet" })));

  function onUpload(share) {
    bar.value = share;
    words.textContent = `Uploading… ${percent(share)}`;
    if (share === 1) fill(status, working(afterwards));
  }

  addEventListener("beforeunload", (event) => event.preventDefault(), { signal: ended.signal });
  try {
    const signals = [ended.signal, signal].filter(Boolean);
    return await send(call, { signal: AbortSignal.any(signals), onUpload });
  } finally {
    ended.abort();
  }
}
