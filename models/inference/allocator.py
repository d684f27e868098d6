"""Suit glibc's allocator to the work at hand."""

import ctypes
import sys

_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_MMAP_THRESHOLD, _MMAP_MAX = -3, -4  # from malloc.h


def tune_allocator(tiled: bool) -> None:
    """One pass is fastest within glibc's heap. What is kept between tiles would pin holes in it."""
    if _GLIBC:
        _GLIBC.mallopt(_MMAP_MAX, 2**16 * tiled)
        if tiled:
            _GLIBC.mallopt(_MMAP_THRESHOLD, 2**25)
            release_free_memory()


def release_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
