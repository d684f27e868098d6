"""Suit glibc's allocator to the work at hand."""

import ctypes
import sys

_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
LARGE_PIXELS = 2**21
_MMAP_THRESHOLD, _MMAP_MAX = -3, -4  # from malloc.h


def tune_allocator(large: bool) -> None:
    """A pass is fastest within the heap, but the holes that large blocks leave there add up.

    So a `large` picture gives its memory back, and any other that of its largest blocks.
    """
    if _GLIBC:
        _GLIBC.mallopt(_MMAP_MAX, 2**16)
        _GLIBC.mallopt(_MMAP_THRESHOLD, 2**25)  # the most that older versions accept
        if large:
            release_free_memory()
        else:
            _GLIBC.mallopt(_MMAP_THRESHOLD, 2**28)


def release_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
