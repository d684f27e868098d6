// The same pictures over time, with a scrubber.

import { connection } from "../api.js";
import { fill, h } from "../lib/dom.js";
import { whole } from "../lib/format.js";
import { fetchPicture, imageOf } from "../lib/pictures.js";
import { latestOnly, repeat } from "../lib/tasks.js";
import { icon } from "../ui/icons.js";
import { errorNotice, iconButton } from "../ui/parts.js";

const FRAME_MS = 450;

/** Shows one preview at a time. `show` takes the event's data, or nothing. */
export function previewFrame(parentSignal) {
  const element = h(".preview", h("p.muted", "No preview yet"));
  const nextSignal = latestOnly(parentSignal);
  let shown;
  element.show = async (preview) => {
    if (!preview || preview === shown) return;
    shown = preview;
    const signal = nextSignal();
    try {
      const blob = await fetchPicture(preview.url, preview.id, signal);
      const image = await imageOf(blob, `Preview at step ${whole(preview.step)}`, signal);
      if (signal.aborted) return;
      image.classList.toggle("blocky", image.naturalWidth < 300);
      fill(element, image);
    } catch (error) {
      if (signal.aborted) return;
      const retry = () => element.show({ ...preview });
      // The banner speaks for a lost connection, and the last picture stays.
      if (error.status === 0) connection.addEventListener("change", retry, { signal });
      else fill(element, errorNotice(error, retry));
    }
  };
  return element;
}

/**
 * Calls `show` with a position, which gives the words for it. `setLength` says how many there are.
 * While it is at the end, it stays there.
 */
export function scrubber(show, signal) {
  const slider = h("input", { type: "range", min: 0, max: 0, "aria-label": "Moment in training" });
  const [label, play] = [h("span"), iconButton("play", "Play", toggle)];
  const element = h(".scrubber", { hidden: true }, play, slider, label);
  let playing;

  const update = () => (label.textContent = slider.ariaValueText = show(slider.valueAsNumber));

  function setPlaying(controller) {
    playing?.abort();
    playing = controller;
    play.ariaLabel = play.title = playing ? "Pause" : "Play";
    fill(play, icon(playing ? "pause" : "play"));
  }

  function toggle() {
    if (playing) return setPlaying(null);
    setPlaying(new AbortController());
    let position = slider.value === slider.max ? 0 : slider.valueAsNumber;
    const advance = () => {
      slider.value = position++;
      update();
      if (slider.value === slider.max) setPlaying(null);
    };
    repeat(advance, FRAME_MS, AbortSignal.any([signal, playing.signal]));
  }

  slider.oninput = () => {
    setPlaying(null);
    update();
  };
  element.setLength = (length) => {
    if (!length) return;
    const follows = slider.value === slider.max;
    element.hidden = length < 2;
    slider.max = length - 1;
    if (follows) slider.value = slider.max;
    update();
  };
  return element;
}
