"""Imported networks, bare and through each interface, beside every peer's forward pass."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.speed.doors import COMMAND, doors, memory_mb
from benchmarks.speed.networks import jpeg_of
from benchmarks.speed.runtimes import PEERS, READ_FILES, Size, export, forward_pass
from benchmarks.speed.turns import Apart, apart, peak_mb, take_turns

CASES: list[tuple[str, Size]] = [
    ("resnet9", (256, 256)), ("resnet9", (512, 512)), ("resnet9", (1000, 752)),
    ("unet256", (256, 256)), ("cut", (256, 256)), ("mobile", (256, 256)),
]  # fmt: skip


@contextlib.contextmanager
def running(
    runtimes: Sequence[str], name: str, size: Size, folder: Path
) -> Iterator[dict[str, Apart]]:
    if set(runtimes) & set(READ_FILES):
        with apart(export, name, size, folder):
            pass
    with contextlib.ExitStack() as stack:
        yield {r: stack.enter_context(apart(forward_pass, r, name, size, folder)) for r in runtimes}


def _bare(name: str, size: Size, calls: int, folder: Path) -> str:
    """Returns the fastest peer."""
    with running([*PEERS, "Zorse"], name, size, folder) as sides:
        times = take_turns({runtime: own.seconds for runtime, own in sides.items()}, 3, calls)
        fastest = min(PEERS, key=times.__getitem__)
        for runtime, own in sides.items():
            levels = 127.5 * abs(own.first_result - sides["eager"].first_result).max()
            _show(runtime, times, fastest, f"{peak_mb(own.pid):7,} MB{levels:8.3f} levels")
    return fastest


def _through_doors(peer: str, name: str, size: Size, calls: int, folder: Path) -> None:
    """Beside one peer, since all of them and two servers would not fit into memory."""
    with (
        running([peer], name, size, folder) as sides,
        doors(name, jpeg_of(*size), 2 * calls) as (clocks, servers),
    ):
        times = take_turns({peer: sides[peer].seconds} | clocks, 3, calls, once=[COMMAND])
        peaks = {queue: memory_mb(zorse) for queue, zorse in servers.items()}
        peaks[peer] = peak_mb(sides[peer].pid)
        for side in times:
            _show(side, times, peer, f"{peaks[side]:7,} MB" if side in peaks else "")


def _show(side: str, times: dict[str, float], peer: str, note: str) -> None:
    print(f"{side:16}{times[side]:8.1f}{times[peer] / times[side]:7.2f}x{note}")


def measure(folder: Path, cases: list[tuple[str, Size]] = CASES) -> None:
    for name, size in cases:
        print(f"\n{name} at {size[0]}x{size[1]}: ms, speed against the fastest peer, memory, error")
        calls = 8 if size[0] < 500 else 2
        _through_doors(_bare(name, size, calls, folder), name, size, calls, folder)


def tiled(folder: Path) -> None:
    """Zorse cuts a picture of this size into tiles. ncnn would need 60 GB for it."""
    print("\nresnet9 at 2400x1600: ms, speed against a peer's one pass, memory")
    _through_doors("torch.compile", "resnet9", (2400, 1600), 1, folder)
