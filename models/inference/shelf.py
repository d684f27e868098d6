"""Activations that are put aside. Beyond a few, they are on disk."""

import tempfile
import weakref
from collections.abc import Callable, Hashable
from pathlib import Path

import torch
from torch import Tensor

_IN_MEMORY_BYTES = 2**27


class Shelf:
    """What is put under a key again must have the same shape."""

    def __init__(self, scratch: Path | None) -> None:
        folder = str(scratch) if scratch else None
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self._places: dict[Hashable, tuple[int, torch.Size, torch.device]] = {}

    def put(self, key: Hashable, x: Tensor) -> None:
        x = x.permute(0, 2, 3, 1).contiguous()
        self._file.seek(self._places.setdefault(key, (self._file.seek(0, 2), x.shape, x.device))[0])
        self._file.write(x.cpu().numpy().data.cast("B"))

    def get(self, key: Hashable) -> Tensor:
        start, shape, device = self._places[key]
        x = torch.empty(shape)
        self._file.seek(start)
        self._file.readinto(x.numpy().data.cast("B"))
        return x.to(device).permute(0, 3, 1, 2)

    def made(self, key: Hashable, make: Callable[[], Tensor]) -> Tensor:
        """Only the first time."""
        if key not in self._places:
            self.put(key, make())
        return self.get(key)
