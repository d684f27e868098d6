"""The forward pass, beside every peer's."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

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
        with running([*PEERS, "Zorse"], name, size, folder) as contestants:
            clocks = {runtime: own.seconds for runtime, own in contestants.items()}
            times = take_turns(clocks, turns=3, calls=5 if size[0] < 500 else 1)
            fastest = min(times[peer] for peer in PEERS)
            print(f"\n{name} at {size[0]}x{size[1]}: ms, speed against the fastest peer, error")
            for runtime, own in contestants.items():
                levels = 127.5 * abs(own.first_result - contestants["eager"].first_result).max()
                print(
                    f"{runtime:16}{times[runtime]:8.1f}{fastest / times[runtime]:7.2f}x"
                    f"{levels:8.3f} levels{peak_mb(own.pid):7,} MB"
                )
