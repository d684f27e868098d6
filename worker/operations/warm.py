"""The models that a serving process holds, within a budget of memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from cachetools import LRUCache
from torch import Tensor, nn

from models.inference.batching import Batcher


def weight_bytes(thing: object) -> int:
    """Also of the transformed weights that faster layers keep as plain attributes."""
    if isinstance(thing, Tensor | np.ndarray):
        return thing.nbytes
    if isinstance(thing, nn.Module | Batcher):
        thing = vars(thing)
    if isinstance(thing, dict):
        thing = list(thing.values())
    return sum(map(weight_bytes, thing)) if isinstance(thing, list | tuple) else 0


class Warm:
    def __init__(self, budget_bytes: int) -> None:
        # One that is over the budget by itself is kept alone.
        def size(model: Any) -> int:
            return min(budget_bytes, weight_bytes(getattr(model, "__dict__", model)))

        self._models = LRUCache[tuple[str, str], Any](budget_bytes, size)

    def get[Loaded](self, use: str, key: str, load: Callable[[], Loaded]) -> Loaded:
        """A model's file never changes, so its key names its weights."""
        if (use, key) not in self._models:
            self._models[use, key] = load()
        model: Loaded = self._models[use, key]
        return model
