"""The fast pass on a GPU: half precision where a model bears it, and CUDA graphs."""

from collections.abc import Callable

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor, nn

from models.imaging.blobs import blobs
from models.inference.engine import inferring
from models.networks.base import Generator
from models.networks.batches import mirrored_out, to_batch
from models.networks.painter import Painter

HALF_TOLERANCE = 1  # in 8-bit levels
GRAPHS = 8  # for each model. Each keeps its activations' memory.
GRAPH_PIXELS = 2**18  # Beyond this, launching the kernels takes less time than running them.


class _Graph:
    """One recorded pass, for inputs of one shape."""

    def __init__(self, run: Callable[[Tensor], Tensor], x: Tensor) -> None:
        self._x, self._graph, stream = x.clone(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # Libraries set themselves up on first use of a stream.
            run(self._x)
        with torch.cuda.graph(self._graph, stream=stream):
            self._y = run(self._x)

    def __call__(self, x: Tensor) -> Tensor:
        self._x.copy_(x)
        self._graph.replay()
        return self._y.clone()


class FastPass:
    """Of an optimised ResNet, U-Net or painter. Call it while `inferring`."""

    def __init__(self, network: Generator, device: torch.device) -> None:
        self._network = network
        # Rounded there, a faint picture would lose its contrast before any norm restores it.
        first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
        first.forward = torch.autocast(device.type, enabled=False)(first.forward)  # type: ignore[method-assign]
        # Blobs would not test a painter, which leaves alone what it does not know.
        self.half = not isinstance(network, Painter) and self._half_error(device) <= HALF_TOLERANCE
        self._graphs = LRUCache[torch.Size, _Graph](GRAPHS)
        self._seen = LRUCache[torch.Size, bool](GRAPHS)

    def __call__(self, x: Tensor) -> Tensor:
        y = self._graph_for(x)(x)
        overflowed = self.half and not y.isfinite().all()
        return self._run(x, half=False) if overflowed else y

    def _graph_for(self, x: Tensor) -> Callable[[Tensor], Tensor]:
        """Recording costs two passes, so it waits until a shape comes again."""

        def run(x: Tensor) -> Tensor:
            return self._run(x, self.half)

        if x.is_cuda and x[:, 0].numel() <= GRAPH_PIXELS and x.shape not in self._graphs:
            if self._seen.pop(x.shape, False):
                self._graphs[x.shape] = _Graph(run, x)
            else:
                self._seen[x.shape] = True
        return self._graphs.get(x.shape, run)

    def _run(self, x: Tensor, half: bool) -> Tensor:
        # A graph cannot use autocast's cache of weights.
        with torch.autocast(x.device.type, torch.float16, half, cache_enabled=False):
            y: Tensor = self._network(x)
        return y.float()

    def _half_error(self, device: torch.device) -> float:
        vivid = blobs((128, 128), self._network.spec.in_channels, seed=0)
        x = to_batch(np.stack([vivid, 200 + vivid // 16]), device)
        x = mirrored_out(x, self._network.multiple)
        with inferring():
            return 127.5 * float((self._run(x, True) - self._run(x, False)).abs().max())
