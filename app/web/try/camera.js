// Takes a photo: with the camera app on a phone, and in a dialog on a computer.

import { fill, h, isTouched } from "../lib/dom.js";
import { pick } from "../lib/files.js";
import { openDialog } from "../ui/action.js";
import { button, notice, working } from "../ui/parts.js";

const PROBLEMS = {
  NotAllowedError: "The browser may not use the camera. Allow it in this site’s settings.",
  NotFoundError: "No camera was found.",
};

async function stream(video, signal) {
  const media = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1920 } } });
  const stop = () => media.getTracks().forEach((track) => track.stop());
  if (signal.aborted) return stop();
  signal.addEventListener("abort", stop);
  video.srcObject = media;
  await video.play();
}

function still(video) {
  const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.92));
}

export function photograph(receive) {
  // Plain HTTP has no `mediaDevices`.
  if (!navigator.mediaDevices || isTouched()) {
    return pick({ accept: "image/*", capture: "environment" }, receive);
  }
  openDialog("Take a photo", (close, signal) => {
    const video = Object.assign(h("video", { playsinline: true }), { muted: true });
    const body = h(".stack", working("Waiting for the camera…"));
    async function shoot() {
      const file = new File([await still(video)], "photo.jpg");
      close();
      receive([{ file, path: file.name }]);
    }
    const shutter = button("Take the photo", shoot, { look: "primary", icon: "camera" });
    stream(video, signal).then(
      () => fill(body, video, shutter) && shutter.focus(),
      (error) => fill(body, notice("error", PROBLEMS[error.name] ?? error.message)),
    );
    return body;
  });
}
