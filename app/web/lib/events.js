// Follows a job's server-sent events. EventSource cannot send the API key, so this uses fetch.

import { address, authorisation, path } from "../api.js";
import { repeat, Turns } from "./tasks.js";

const TURN_MS = 1000;
const RECONNECT_MS = 1500;
const streams = new Turns(2);

function parse(block) {
  const lines = block.split("\n").map((line) => line.split(/: ?(.*)/s, 2));
  const { id, event, data } = Object.fromEntries(lines);
  return data && { id, type: event, data: JSON.parse(data) };
}

async function read(response, receive) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    const events = blocks.map(parse).filter(Boolean);
    if (events.length) receive(events);
  }
}

/**
 * Hands `receive` each event once, in batches, from the job's start. It goes on after the job has
 * ended, since a canceled job still saves a checkpoint, and any job may be resumed.
 */
export function follow(jobId, receive, signal) {
  let lastId = "0";

  async function listen() {
    const turn = new AbortController();
    let answered = false;
    // An open stream holds a connection that other jobs, or other tabs, may need.
    const yieldIfWanted = () => answered && (streams.isWanted || document.hidden) && turn.abort();
    const timer = setInterval(yieldIfWanted, TURN_MS);
    try {
      const response = await fetch(address(path`jobs/${jobId}/events`), {
        headers: { ...authorisation(), "Last-Event-ID": lastId },
        signal: AbortSignal.any([signal, turn.signal]),
      });
      answered = true;
      if (!response.ok) return response.status !== 404;
      await read(response, (events) => {
        lastId = events.at(-1).id;
        queueMicrotask(() => receive(events)); // Its faults must not pass for a lost connection.
      });
    } catch {
      // Cut off, or its turn is over. The next one starts after `lastId`.
    } finally {
      clearInterval(timer);
    }
    return true;
  }

  repeat(() => streams.take(listen), RECONNECT_MS, signal);
}
