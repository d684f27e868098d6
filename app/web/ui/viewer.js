// Before and after under a slider, with zoom. All the frames of one Viewer move together.

import { h, setVars } from "../lib/dom.js";
import { figure } from "../lib/format.js";
import { icon } from "./icons.js";
import { button, iconButton } from "./parts.js";

const MAX_ZOOM = 16;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

export class Viewer {
  // x and y are the zoom's origin, so every value from 0 to 1 keeps the frame filled.
  #view = { split: 0.5, zoom: 1, x: 0.5, y: 0.5 };
  #level = button("1×", () => this.#zoomTo(1), { look: "quiet.level", title: "Fit the picture" });

  /** Holds the frames. They read the view from its CSS variables. */
  element = h(".results");

  controls = h(
    ".zoom",
    { role: "group", "aria-label": "Zoom" },
    iconButton("minus", "Zoom out", () => this.#zoomTo(this.#view.zoom / 2)),
    this.#level,
    iconButton("plus", "Zoom in", () => this.#zoomTo(this.#view.zoom * 2)),
  );

  constructor() {
    this.reset();
  }

  reset() {
    this.#set({ split: 0.5, zoom: 1, x: 0.5, y: 0.5 });
  }

  /** Of two decoded images. With only one, there is no slider. */
  frame(before, after, [left, right] = ["Before", "After"]) {
    const { naturalWidth, naturalHeight } = after ?? before;
    const frame = h(
      ".frame",
      {
        tabindex: 0,
        role: "group",
        "aria-label": "Picture. Plus and minus zoom, and the arrow keys move it.",
        vars: { ratio: naturalWidth / naturalHeight },
        onkeydown: (event) => event.target === frame && this.#press(event),
      },
      before && h(".layer", before.cloneNode()),
      after && h(before ? ".layer.after" : ".layer", after),
      before && after && [h("span.tag", left), h("span.tag.right", right), this.#handle()],
    );
    this.#listen(frame);
    return frame;
  }

  #handle() {
    const onkeydown = (event) => {
      const [right, down] = ARROWS[event.key] ?? [];
      const split = { Home: 0, End: 1 }[event.key] ?? this.#view.split + 0.05 * (right - down);
      if (Number.isNaN(split)) return;
      event.preventDefault();
      this.#set({ split: clamp(split) });
    };
    const value = Math.round(100 * this.#view.split);
    const slider = { role: "slider", "aria-label": "Before and after", "aria-valuenow": value };
    return h(".divider", { tabindex: 0, onkeydown, ...slider }, h("span", icon("handle")));
  }

  #listen(frame) {
    const pointers = new Map();
    let slides = false;
    const placeOf = ({ clientX, clientY }) => {
      const { left, top, width, height } = frame.getBoundingClientRect();
      return [(clientX - left) / width, (clientY - top) / height];
    };
    const apart = (one, other) =>
      Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

    frame.onpointerdown = (event) => {
      if (event.button) return;
      frame.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
      slides = this.#view.zoom === 1 || Boolean(event.target.closest(".divider"));
      // A finger may only mean to scroll.
      if (slides && event.pointerType === "mouse") this.#set({ split: clamp(placeOf(event)[0]) });
    };
    frame.onpointermove = (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const other = [...pointers.values()].find((pointer) => pointer !== last);
      const [now, before] = [placeOf(event), placeOf(last)];
      pointers.set(event.pointerId, event);
      if (other) {
        slides = false;
        const middle = placeOf(other).map((value, axis) => (value + now[axis]) / 2);
        this.#zoomTo((this.#view.zoom * apart(event, other)) / (apart(last, other) || 1), middle);
      } else if (slides) this.#set({ split: clamp(now[0]) });
      else this.#pan(before[0] - now[0], before[1] - now[1]);
    };
    frame.onpointerup = frame.onpointercancel = (event) => pointers.delete(event.pointerId);
    frame.ondblclick = (event) => this.#zoomTo(this.#view.zoom > 1 ? 1 : 3, placeOf(event));
    frame.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // A pinch on a trackpad comes with Ctrl.
      event.preventDefault();
      const factor = Math.exp(-clamp(event.deltaY, -30, 30) / 100);
      this.#zoomTo(this.#view.zoom * factor, placeOf(event));
    };
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    const arrow = this.#view.zoom > 1 && ARROWS[event.key];
    if (factor) this.#zoomTo(this.#view.zoom * factor);
    else if (arrow) this.#pan(arrow[0] / 10, arrow[1] / 10);
    else return;
    event.preventDefault();
  }

  /** By shares of the frame. */
  #pan(right, down) {
    const { zoom, x, y } = this.#view;
    if (zoom === 1) return;
    this.#set({ x: clamp(x + right / (zoom - 1)), y: clamp(y + down / (zoom - 1)) });
  }

  /** What lies at the place stays there. */
  #zoomTo(wish, [atX, atY] = [0.5, 0.5]) {
    const { zoom: old, x, y } = this.#view;
    const zoom = clamp(wish, 1, MAX_ZOOM);
    const origin = (was, at) =>
      zoom === 1 ? 0.5 : clamp((((at + was * (old - 1)) / old) * zoom - at) / (zoom - 1));
    this.#set({ zoom, x: origin(x, atX), y: origin(y, atY) });
  }

  #set(changes) {
    const { zoom, split } = Object.assign(this.#view, changes);
    setVars(this.element, this.#view);
    this.element.classList.toggle("zoomed", zoom > 1);
    this.#level.textContent = `${figure(Math.round(zoom * 10) / 10)}×`;
    for (const handle of this.element.querySelectorAll(".divider")) {
      handle.setAttribute("aria-valuenow", Math.round(100 * split));
    }
  }
}
