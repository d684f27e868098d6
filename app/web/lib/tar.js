// Packs files as a tar. Unlike a zip it has no checksums of their content, so the browser streams
// them from the disk, however large they are.

import { asPath, madeBy, quote } from "./curl.js";
import { topNames } from "./files.js";

const BLOCK = 512;
const encode = (text) => new TextEncoder().encode(text);
const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

function header(size, type) {
  const block = new Uint8Array(BLOCK);
  const write = (offset, text) => block.set(encode(text), offset);
  const octal = (number, digits) => number.toString(8).padStart(digits, "0");
  write(0, "file");
  write(100, "0000644");
  write(124, octal(size % 8 ** 11, 11));
  write(148, " ".repeat(8));
  write(156, type);
  write(257, "ustar\u000000");
  const checksum = block.reduce((sum, byte) => sum + byte, 0);
  write(148, `${octal(checksum, 6)}\0`);
  return block;
}

/** A PAX record begins with its own length, those digits included. */
function record(name, value) {
  const text = ` ${name}=${value}\n`;
  const length = encode(text).length;
  return `${length + String(length + String(length).length).length}${text}`;
}

function member({ file, path }) {
  // PAX records take names in any script and of any length, and sizes past 8 GB.
  const facts = encode(record("path", path) + record("size", file.size));
  const before = [header(facts.length, "x"), facts, padding(facts.length), header(file.size, "0")];
  return [...before, file, padding(file.size)];
}

export function tar(items, name) {
  const parts = [...items.flatMap(member), new Uint8Array(2 * BLOCK)];
  const command = `tar -chf - ${topNames(items).map(asPath).map(quote).join(" ")}`;
  return madeBy(new File(parts, `${name}.tar`), command);
}
