// The curl command that makes the same request as a call, for a POSIX shell.

import { address, fieldsOf, hasKey } from "../api.js";

// Files that are not on the user's disk, and the commands that write them to standard output.
const makers = new WeakMap();

export function madeBy(file, command) {
  makers.set(file, command);
  return file;
}

export function quote(text) {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** So that no program takes the name for an option, or for standard input. */
export const asPath = (name) => (/^[-@]/.test(name) ? `./${name}` : name);

// Within -F, curl has a syntax of its own.
const formName = (name) =>
  /[",;\\]|^\s|\s$/.test(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : name;

function formArgument([name, value]) {
  if (!(value instanceof File)) {
    const isPlain = /^\w[\w@.,-]*$/.test(value);
    return `${isPlain ? "-F" : "--form-string"} ${quote(`${name}=${value}`)}`;
  }
  const source = makers.has(value) ? `-;filename=${formName(value.name)}` : null;
  return `-F ${quote(`${name}=@${source ?? formName(asPath(value.name))}`)}`;
}

export function curl(call) {
  const fields = fieldsOf(call.form ?? {});
  const maker = fields.map(([, value]) => makers.get(value)).find(Boolean);
  const words = [
    maker && `${maker} |`,
    "curl",
    call.flags,
    call.method && `-X ${call.method}`,
    hasKey() && !call.path.startsWith("static/") && '-H "Authorization: Bearer $ZORSE_API_KEY"',
    call.asJob && "-H 'Prefer: respond-async'",
    call.json && `--json ${quote(JSON.stringify(call.json))}`,
    ...fields.map(formArgument),
    quote(address(call.path)),
    call.saveAs && `-o ${quote(asPath(call.saveAs))}`,
  ];
  return words.filter(Boolean).join(" ");
}
