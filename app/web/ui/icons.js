// Line icons on a 24 px grid.

import { h } from "../lib/dom.js";

const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  alert: `${CIRCLE}M12 7.5v5.5M12 16.5v.01`,
  arrow: "M4 12h16M14 6l6 6-6 6",
  back: "M15 5l-7 7 7 7",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM12 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  datasets: "M3 6h6l2 2.5h10V19H3z",
  download: "M12 4v11M7 10.5l5 5 5-5M4 20h16",
  handle: "M9 8l-4 4 4 4M15 8l4 4-4 4",
  info: `${CIRCLE}M12 11v5.5M12 7.5v.01`,
  jobs: "M3 12h4l3-7 4 14 3-7h4",
  key: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M11.2 12.3L20 3.5M16.5 7l3 3",
  minus: "M5 12h14",
  models: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  pause: "M8 5v14M16 5v14",
  play: "M7 4.5v15l12-7.5z",
  plus: "M5 12h14M12 5v14",
  theme: `${CIRCLE}M12 3v18M12 9l4.5-4.5M12 14l7.5-7M12 19l8.8-8.2`,
  train: "M10 5l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM19 3v5M16.5 5.5h5",
  translate: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9v.01",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  upload: "M12 16V5M7 9.5l5-5 5 5M4 20h16",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
