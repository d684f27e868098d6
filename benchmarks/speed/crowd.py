"""Requests a second from 16 clients, beside LitServe with the same network in PyTorch."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

from benchmarks.speed.client import request_to
from benchmarks.speed.doors import QUEUES, memory_mb, serving
from benchmarks.speed.networks import jpeg_of
from benchmarks.speed.turns import peak_mb, take_turns
from tests.backends import free_port, until
from worker.processes import KEEP_MEMORY

CLIENTS, JPEG = 16, jpeg_of(256, 256)


@contextlib.contextmanager
def _litserve(workers: int) -> Iterator[tuple[int, psutil.Process]]:
    port, threads = free_port(), (os.cpu_count() or 1) // workers
    command = [sys.executable, "-m", "benchmarks.speed.litserve_peer", str(port), str(workers)]
    env = {**os.environ, **KEEP_MEMORY, "OMP_NUM_THREADS": str(threads)}
    quiet = subprocess.DEVNULL
    server = subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet, process_group=0)

    def answers() -> bool:
        with contextlib.suppress(ConnectionError):
            return bool(request_to(port, JPEG)())
        return False

    try:
        until(answers)
        yield port, psutil.Process(server.pid)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def seconds_each(port: int | None, each: int = 2) -> float:
    def client(_: int) -> None:
        request = request_to(port, JPEG, model="resnet9")
        for _ in range(each):
            request()

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    return (time.perf_counter() - started) / (CLIENTS * each)


def measure(folder: Path) -> None:
    with contextlib.ExitStack() as stack:
        ports, memory = dict[str, int | None](), {}
        for workers in {1, os.cpu_count() or 1}:
            port, server = stack.enter_context(_litserve(workers))
            ports[name := f"LitServe, {workers} workers"] = port
            memory[name] = peak_mb(*(p.pid for p in (server, *server.children(recursive=True))))
        peers = list(ports)
        for queue in QUEUES:
            zorse = stack.enter_context(serving(queue, "resnet9"))
            ports[name := f"Zorse, {queue}"] = zorse.client.base_url.port
            request_to(ports[name], JPEG, model="resnet9")()
            memory[name] = memory_mb(zorse)
        times = take_turns({n: partial(seconds_each, port) for n, port in ports.items()}, 3, 1)
    print(f"\nResNet-9 at 256 px, {CLIENTS} clients: requests a second")
    for name, ms in times.items():
        speed = min(times[peer] for peer in peers) / ms
        print(f"{name:22}{1000 / ms:6.1f}{speed:7.2f}x{memory[name]:7,} MB")
