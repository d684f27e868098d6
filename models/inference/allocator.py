"""Suit glibc's allocator to the work at hand."""

import ctypes
import mmap
import sys
from pathlib import Path

_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_MMAP_THRESHOLD, _MMAP_MAX = -3, -4  # from malloc.h
LARGE_PIXELS = 2**21
SLACK_BYTES = 2**28  # about what a tile's pass needs


class Heap:
    """A pass is fastest within the heap, but the holes that large blocks leave there add up.

    So a picture that is large or tiled gives its memory back, and any other its largest blocks.
    """

    def __init__(self, pixels: int, tiled: bool) -> None:
        large = pixels > LARGE_PIXELS and not tiled
        self._gives_back, self._most = bool(_GLIBC) and (large or tiled), 0
        if _GLIBC:
            _GLIBC.mallopt(_MMAP_MAX, 2**16)
            _GLIBC.mallopt(_MMAP_THRESHOLD, 2**25)  # the most that older versions accept
            if not large:
                _GLIBC.mallopt(_MMAP_THRESHOLD, 2**28)
        self.after_pass(last=True)

    def after_pass(self, last: bool) -> None:
        """Not after every one, since claiming the memory again takes as long as the pass."""
        if self._gives_back and (last or _resident_bytes() > self._most):
            release_free_memory()
            self._most = _resident_bytes() + SLACK_BYTES


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def release_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
