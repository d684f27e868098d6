"""A generator's passes. Inputs of one shape that wait together go through as a batch."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from models.imaging.raster import Array
from models.inference.engine import FULL_SIZE, inferring, optimise
from models.inference.gpu import FastPass
from models.inference.norms import Steering, norms_of, steered
from models.kernels.geometry import pixels_first
from models.networks.base import Generator


@dataclass(eq=False)
class _Pass:
    x: Tensor
    levels: Array | None = None


def _levels(y: Tensor) -> Array:
    return pixels_first(y).add_(1).mul_(127.5).cpu().numpy()


class Batcher:
    def __init__(self, network: Generator, device: torch.device, fast_gpu: bool = False) -> None:
        """Takes `network` over, and changes it."""
        self.network, self.device = optimise(network, device), device
        self.has_norms = bool(norms_of(network))
        fast = fast_gpu and device.type == "cuda" and isinstance(network, FULL_SIZE)
        self._fast = FastPass(network, device) if fast else None
        # Weak, so that the input of a request that has failed goes with it.
        self._waiting = weakref.WeakKeyDictionary[_Pass, None]()

    def run(self, x: Tensor) -> Array:
        """Unrounded levels, N x H x W x C."""
        with inferring():
            return _levels((self._fast or self.network)(x))

    def run_steered(self, forward: Callable[[], Tensor], steering: Steering) -> Array:
        with inferring(), steered(self.network, steering):
            return _levels(forward())

    def later(self, x: Tensor) -> Callable[[], Array]:
        """`run`, put off until this result or that of another input of its shape is wanted."""
        self._waiting[own := _Pass(x)] = None

        def result() -> Array:
            if own.levels is None:
                self._waiting.pop(own, None)
                batch = [own, *(other for other in self._waiting if other.x.shape == x.shape)]
                outputs = self.run(torch.cat([one.x for one in batch]) if batch[1:] else x)
                for number, one in enumerate(batch):
                    one.levels = outputs[number : number + 1]
                    self._waiting.pop(one, None)
            assert own.levels is not None
            return own.levels

        return result
