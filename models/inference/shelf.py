"""Activations that are put aside, in a scratch file."""

import tempfile
import weakref
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from models.kernels.geometry import pixels_first

_PAGE_BYTES = 2**18


class _Held(NamedTuple):
    pages: list[int]
    shape: torch.Size
    device: torch.device


class Shelf:
    """The file is reused page by page, so it is never larger than the most that it held at once."""

    def __init__(self, scratch: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._held: dict[Hashable, _Held] = {}
        self._free: list[int] = []
        self._page_count = 0

    def put(self, key: Hashable, x: Tensor) -> None:
        """In place of what the key held."""
        self.drop(key)
        x = pixels_first(x)
        pages = [self._page() for _ in range(0, x.nbytes, _PAGE_BYTES)]
        for piece in self._seeking(x.cpu(), pages):
            self._file.write(piece)
        self._held[key] = _Held(pages, x.shape, x.device)

    def get(self, key: Hashable) -> Tensor:
        pages, shape, device = self._held[key]
        for piece in self._seeking(x := torch.empty(shape), pages):
            self._file.readinto(piece)
        return x.to(device).permute(0, 3, 1, 2)

    def drop(self, key: Hashable) -> None:
        if held := self._held.pop(key, None):
            self._free += reversed(held.pages)

    def made(self, key: Hashable, make: Callable[[], Tensor]) -> Tensor:
        """Only the first time."""
        if key not in self._held:
            self.put(key, make())
        return self.get(key)

    def _page(self) -> int:
        if self._free:
            return self._free.pop()
        self._page_count += 1
        return self._page_count - 1

    def _seeking(self, x: Tensor, pages: list[int]) -> Iterator[memoryview]:
        """Each piece of `x`, with the file at its page."""
        data = x.numpy().data.cast("B")
        for number, page in enumerate(pages):
            self._file.seek(page * _PAGE_BYTES)
            yield data[number * _PAGE_BYTES :][:_PAGE_BYTES]
