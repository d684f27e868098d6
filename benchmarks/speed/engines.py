"""Imported networks, bare and through each interface, beside every peer's forward pass."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.speed.doors import COMMAND, doors, memory_mb
from benchmarks.speed.networks import jpeg_of
from benchmarks.speed.runtimes import PEERS, Size, export, forward_pass
from benchmarks.speed.turns import Apart, apart, peak_mb, take_turns

CASES: list[tuple[str, Size]] = [
    ("resnet9", (256, 256)), ("resnet9", (512, 512)), ("resnet9", (1000, 752)),
    ("unet256", (256, 256)), ("cut", (256, 256)), ("mobile", (256, 256)),
]  # fmt: skip


@contextlib.contextmanager
def running(
    runtimes: Sequence[str], name: str, size: Size, folder: Path
) -> Iterator[dict[str, Apart]]:
    with apart(export, name, size, folder):
        pass
    with contextlib.ExitStack() as stack:
        yield {r: stack.enter_context(apart(forward_pass, r, name, size, folder)) for r in runtimes}


def measure(folder: Path, cases: list[tuple[str, Size]] = CASES) -> None:
    for name, size in cases:
        calls = 8 if size[0] < 500 else 2
        with (
            running([*PEERS, "Zorse"], name, size, folder) as bare,
            doors(name, jpeg_of(*size), 2 * calls) as (clocks, servers),
        ):
            clocks = {runtime: own.seconds for runtime, own in bare.items()} | clocks
            times = take_turns(clocks, 3, calls, once=[COMMAND])
            notes = {queue: f"{memory_mb(zorse):7,} MB" for queue, zorse in servers.items()}
            for runtime, own in bare.items():
                levels = 127.5 * abs(own.first_result - bare["eager"].first_result).max()
                notes[runtime] = f"{peak_mb(own.pid):7,} MB{levels:8.3f} levels"
        fastest = min(times[peer] for peer in PEERS)
        print(f"\n{name} at {size[0]}x{size[1]}: ms, speed against the fastest peer, memory, error")
        for side, ms in times.items():
            print(f"{side:16}{ms:8.1f}{fastest / ms:7.2f}x{notes.get(side, '')}")
