"""How soon things start."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.speed.doors import command
from benchmarks.speed.networks import jpeg_of
from benchmarks.speed.turns import timed
from tests.samples import written
from tests.servers import Deployment


def _command(home: Path, *arguments: str) -> float:
    return timed(lambda: command(home, *arguments))


def measure(folder: Path) -> None:
    jpeg = jpeg_of(256, 256)

    def served(home: Path) -> float:
        zorse = Deployment(home)
        try:
            return timed(lambda: zorse.__enter__().translate(jpeg).raise_for_status())
        finally:
            zorse.__exit__()

    with tempfile.TemporaryDirectory() as name:
        home = written({"a.jpg": jpeg}, Path(name))
        clocks = {
            "zorse --help": partial(_command, home, "--help"),
            "zorse translate, one picture": partial(_command, home, "translate", "a.jpg", "b.jpg"),
            "zorse serve, to the first result": partial(served, home),
        }
        print("\nStarting, with warm caches: the median of five")
        for work, clock in clocks.items():
            print(f"{work:34}{statistics.median(clock() for _ in range(5)):6.2f} s")
