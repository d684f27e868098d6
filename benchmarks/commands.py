"""The command line, as the benchmarks drive it."""

import subprocess
from pathlib import Path

from tests.servers import ZORSE


def zorse(*arguments: str | Path) -> str:
    return subprocess.run([ZORSE, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def is_listed(kind: str, name: str) -> bool:
    return name in [line.split("\t")[0] for line in zorse(kind, "list").splitlines()]
