// Waiting, repeating and taking turns. Each ends when its AbortSignal does.

/** Resolves early if the signal ends. */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    signal?.addEventListener("abort", end);
  });
}

/** Runs `work` now and after each pause, while the tab is in view, until it gives false. */
export async function repeat(work, milliseconds, signal) {
  while (!signal?.aborted) {
    if (!document.hidden && (await work()) === false) return;
    await sleep(milliseconds, signal);
  }
}

/** Gives a function that ends its previous signal and returns a new one. */
export function latestOnly(parent) {
  let latest;
  parent.addEventListener("abort", () => latest?.abort());
  return () => {
    latest?.abort();
    latest = new AbortController();
    return parent.aborted ? parent : latest.signal;
  };
}

export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/** Runs so many tasks at once. A browser has only six connections to a host. */
export class Turns {
  #free;
  #waiting = [];

  constructor(count) {
    this.#free = count;
  }

  get isWanted() {
    return this.#waiting.length > 0;
  }

  async take(task) {
    if (this.#free) this.#free--;
    else await new Promise((start) => this.#waiting.push(start));
    try {
      return await task();
    } finally {
      if (this.isWanted) this.#waiting.shift()();
      else this.#free++;
    }
  }
}
