"""What the machine that serves allows."""

from pathlib import Path
from typing import NamedTuple


class Machine(NamedTuple):
    tile_px: int | None = None  # By default each network has its own.
    scratch: Path | None = None
    fast_gpu: bool = False
