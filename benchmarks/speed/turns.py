"""Time contestants in turns, so that a noisy machine slows them all alike."""

import contextlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Container, Iterator, Mapping
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from worker.processes import KEEP_MEMORY

Work = Callable[[], Any]
Clock = Callable[[], float]  # It does its work, and returns the seconds.
SETTLE_S = 0.25  # for the last contestant's threads to stop spinning


def timed(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def clock_of(work: Work) -> Clock:
    return partial(timed, work)


def peak_mb(*pids: int) -> int:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) // 1000


def _host(pipe: Connection, build: Callable[..., Work], arguments: tuple[Any, ...]) -> None:
    multiprocessing.set_start_method("fork", force=True)  # Its locks then end with it.
    work = build(*arguments)
    pipe.send(work())
    while pipe.recv():
        pipe.send(timed(work))


class Apart:
    """Work in a process of its own, since runtimes that share one slow each other."""

    def __init__(self, pipe: Connection, pid: int) -> None:
        self._pipe, self.pid = pipe, pid
        self.first_result: Any = None

    def wait_for_start(self) -> None:
        self.first_result = self._pipe.recv()

    def seconds(self) -> float:
        self._pipe.send(True)
        return float(self._pipe.recv())


@contextlib.contextmanager
def _starting(build: Callable[..., Work], *arguments: Any) -> Iterator[Apart]:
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


@contextlib.contextmanager
def apart(build: Callable[..., Work], *arguments: Any) -> Iterator[Apart]:
    with each_apart({"only": (build, *arguments)}) as contestants:
        yield contestants["only"]


@contextlib.contextmanager
def each_apart(sides: Mapping[str, tuple[Any, ...]]) -> Iterator[dict[str, Apart]]:
    """Each is given as the arguments of `apart`. They start at the same time."""
    with contextlib.ExitStack() as stack:
        contestants = {name: stack.enter_context(_starting(*side)) for name, side in sides.items()}
        for own in contestants.values():
            own.wait_for_start()
        yield contestants


def take_turns(
    clocks: Mapping[str, Clock], turns: int, calls: int, once: Container[str] = ()
) -> dict[str, float]:
    """Median milliseconds. Those called `once` a turn repeat their work themselves."""
    times: dict[str, list[float]] = {name: [] for name in clocks}
    for _ in range(turns):
        for name, clock in clocks.items():
            time.sleep(SETTLE_S)
            count = 1 if name in once else calls
            if count > 1:
                clock()  # Untimed: it brings its weights back into the caches.
            times[name] += [clock() for _ in range(count)]
    return {name: 1000 * statistics.median(own) for name, own in times.items()}
