"""Time contestants in turns, so that a noisy machine slows them all alike."""

import contextlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from worker.processes import KEEP_MEMORY

Work = Callable[[], Any]
SETTLE_S = 0.25  # for the last contestant's threads to stop spinning


def timed(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def clocks_of(work: Mapping[str, Work]) -> dict[str, Callable[[], float]]:
    return {name: partial(timed, own) for name, own in work.items()}


def peak_mb(*pids: int) -> int:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) // 1000


def _host(pipe: Connection, build: Callable[..., Work], arguments: tuple[Any, ...]) -> None:
    work = build(*arguments)
    pipe.send(work())
    while pipe.recv():
        pipe.send(timed(work))


class Apart:
    """Work in a process of its own, since runtimes that share one slow each other."""

    def __init__(self, pipe: Connection, pid: int) -> None:
        self._pipe, self.pid, self.first_result = pipe, pid, pipe.recv()

    def seconds(self) -> float:
        self._pipe.send(True)
        return float(self._pipe.recv())


@contextlib.contextmanager
def apart(build: Callable[..., Work], *arguments: Any) -> Iterator[Apart]:
    os.environ.update(KEEP_MEMORY)  # Every contestant gets the allocator settings that Zorse has.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_host, args=(theirs, build, arguments))
    process.start()
    theirs.close()
    try:
        assert process.pid
        yield Apart(ours, process.pid)
    finally:
        process.kill()
        process.join()


def take_turns(
    clocks: Mapping[str, Callable[[], float]], turns: int, calls: int
) -> dict[str, float]:
    """Median milliseconds. Each clock does its work once, and returns the seconds."""
    times: dict[str, list[float]] = {name: [] for name in clocks}
    for _ in range(turns):
        for name, clock in clocks.items():
            time.sleep(SETTLE_S)
            if calls > 1:
                clock()  # Untimed: it brings its weights back into the caches.
            times[name] += [clock() for _ in range(calls)]
    return {name: 1000 * statistics.median(own) for name, own in times.items()}
