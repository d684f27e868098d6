// Calls to the public API.
//
// A call is plain data, so that the request and the curl command shown for it cannot differ:
// { method, path, json, form, asJob, saveAs }, and any `flags` for curl alone. A refusal becomes an
// Error with the API's words and `status`, which is 0 if the service cannot be reached.

import { sleep } from "./lib/tasks.js";

const KEY = "zorse-key";
const BUSY_RETRIES = 2;
const UNREACHABLE = "Zorse cannot be reached. Check that it is running, and your connection.";

/** Sends "change" when `state` becomes "online", "offline" or "locked". */
export const connection = Object.assign(new EventTarget(), { state: "online" });

function become(state) {
  if (connection.state === state) return;
  connection.state = state;
  connection.dispatchEvent(new Event("change"));
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const signIn = (key) => sessionStorage.setItem(KEY, key);

export function signOut() {
  sessionStorage.removeItem(KEY);
  location.reload(); // The surest way to forget every picture that was fetched.
}

export function authorisation() {
  if (!hasKey()) return {};
  // A header holds bytes, and a key may be any text.
  const bytes = new TextEncoder().encode(sessionStorage.getItem(KEY));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

/** Relative to the page, so that it works under a proxy's prefix too. */
export const address = (path) => new URL(path.replace(/^\//, ""), document.baseURI).href;

/** path`models/${name}` escapes the name. */
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

const methodOf = (call) => call.method ?? (call.json || call.form ? "POST" : "GET");

/** [name, value] for each field that is filled in. A list repeats its field. */
export function fieldsOf(form) {
  return Object.entries(form)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value !== undefined);
}

function headersOf(call) {
  const headers = authorisation();
  if (call.json) headers["Content-Type"] = "application/json";
  if (call.asJob) headers.Prefer = "respond-async";
  if (call.asJob || (call.json && call.path === "jobs")) {
    // Not crypto.randomUUID, which is missing on plain HTTP.
    headers["Idempotency-Key"] = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }
  return headers;
}

function bodyOf(call) {
  if (!call.form) return call.json && JSON.stringify(call.json);
  const body = new FormData();
  for (const [name, value] of fieldsOf(call.form)) body.append(name, value);
  return body;
}

// XMLHttpRequest, because fetch cannot tell how far an upload has come.
function exchange(call, headers, { signal, onUpload }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(methodOf(call), address(call.path));
    request.responseType = "blob";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (onUpload) request.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      signal?.aborted ? reject(signal.reason) : resolve(request);
    };
    signal?.addEventListener("abort", abort);
    request.send(bodyOf(call));
  });
}

async function refusal({ status, statusText, response }) {
  const isProblem = response?.type.startsWith("application/problem+json");
  if (!isProblem && [0, 502, 503, 504].includes(status)) {
    become("offline");
    return Object.assign(new Error(UNREACHABLE), { status: 0 });
  }
  become(status === 401 ? "locked" : "online");
  const detail = isProblem ? JSON.parse(await response.text()).detail : `${status} ${statusText}`;
  return Object.assign(new Error(detail), { status });
}

/** Gives parsed JSON, or else a Blob. */
export async function send(call, options = {}) {
  const headers = headersOf(call); // Once, so that a retry cannot start a second job.
  for (let retries = 0; ; retries++) {
    const reply = await exchange(call, headers, options);
    if (reply.status >= 200 && reply.status < 300) {
      become("online");
      const isJson = reply.response?.size && reply.response.type === "application/json";
      return isJson && !call.saveAs ? JSON.parse(await reply.response.text()) : reply.response;
    }
    const wait = reply.status === 503 && Number(reply.getResponseHeader("Retry-After"));
    // A long upload is not repeated unasked.
    if (!wait || retries === BUSY_RETRIES || options.onUpload) throw await refusal(reply);
    await sleep(1000 * wait, options.signal);
  }
}

export const get = (path, signal) => send({ path }, { signal });

/** Every record of "models" or "datasets". */
export async function listAll(kind, signal) {
  const records = [];
  for (let more = true; more;) {
    const page = await get(`${kind}?${path`after=${records.at(-1)?.name ?? ""}`}`, signal);
    records.push(...page.data);
    more = page.has_more;
  }
  return records;
}
