// Numbers, times and names as people read them.

const LOCALE = "en";
const NAME_LENGTH = 80; // The API's limit, less room for a suffix such as "-reverse".

export const whole = (value) => Math.round(value).toLocaleString(LOCALE);
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const figure = (value) => value.toLocaleString(LOCALE, { maximumSignificantDigits: 3 });
export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const stem = (name) => name.replace(/(\.tar)?\.[^.]*$/, "");

export function duration(seconds) {
  if (seconds < 59.5) return `${Math.max(1, Math.round(seconds))} s`;
  const [minutes, tens] = [Math.round(seconds / 60), Math.round(seconds / 10)];
  if (minutes < 3 && tens % 6) return `${Math.floor(tens / 6)} min ${10 * (tens % 6)} s`;
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${figure(size / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function moment(time) {
  const style = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  return new Date(time).toLocaleString(undefined, style);
}

/** A name that the API accepts, close to the wish, and not among those taken. */
export function freeName(wish, taken, fallback) {
  const plain = wish
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w.-]+/g, "-");
  const base = plain.replace(/^[_.-]+|-+$/g, "").slice(0, NAME_LENGTH) || fallback;
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base}-${number}`;
  return name;
}
