// Builds elements. Strings always become text, never markup.

const SVG_TAGS = ["svg", "path"];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/**
 * h("p.note", { title: "Hello", onclick }, "text", [more]). The attributes may be left out, and
 * `vars` among them sets CSS variables. Children that are false or missing are skipped.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined || value === null) continue;
    if (name === "vars") setVars(element, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

export function setVars(element, values) {
  for (const [name, value] of Object.entries(values)) element.style.setProperty(`--${name}`, value);
}

const drawn = new WeakMap();

/** Fills the element only if `facts` have changed, so that polling does not disturb the user. */
export function redraw(element, facts, build) {
  const key = JSON.stringify(facts);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  const hadFocus = element.contains(document.activeElement);
  fill(element, build());
  if (hadFocus) element.querySelector("a, button, [tabindex]")?.focus({ preventScroll: true });
}

export const isTouched = () => matchMedia("(pointer: coarse)").matches;

let ids = 0;
export const newId = () => `id-${++ids}`;

/** An address for the blob, which is freed when the signal ends. */
export function blobUrl(blob, signal) {
  signal.throwIfAborted();
  const url = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  return url;
}

export function save(blob, name) {
  h("a", { href: blobUrl(blob, AbortSignal.timeout(60_000)), download: name }).click();
}
