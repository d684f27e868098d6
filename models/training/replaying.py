"""A network's training passes and their gradients, replayed from CUDA graphs."""

import weakref
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from models.networks.graphs import record, rehearse


class _Recording:
    """It holds one pass's activations, so it is taken until autograd lets go of that pass."""

    def __init__(self, network: nn.Module, x: Tensor) -> None:
        self.x = x.detach().clone()
        self.taken_by: Callable[[], object] = lambda: None

        def forward() -> tuple[Tensor, list[Tensor]]:
            # New tensors on the same memory, of which autograd and autocast remember nothing.
            given, weights = (
                _alias(self.x, x),
                {n: _alias(w, w) for n, w in network.named_parameters()},
            )
            return torch.func.functional_call(network, weights, given), [given, *weights.values()]

        def backward(y: Tensor, leaves: list[Tensor], dy: Tensor) -> list[Tensor | None]:
            wanted = [leaf for leaf in leaves if leaf.requires_grad]
            with torch.autocast("cuda", enabled=False):
                found = iter(torch.autograd.grad(y, wanted, dy, True, allow_unused=True))
            return [next(found) if leaf.requires_grad else None for leaf in leaves]

        def both() -> None:
            y, leaves = forward()
            backward(y, leaves, torch.zeros_like(y))

        with torch.random.fork_rng([x.device]):  # A resumed job must draw the same dropout.
            rehearse(both)
            self.forward, (y, leaves) = record(forward)
            self.y, self.dy = y.detach(), torch.empty_like(y)
            self.backward, self.gradients = record(
                lambda: backward(y, leaves, self.dy), self.forward.pool()
            )


def _alias(memory: Tensor, like: Tensor) -> Tensor:
    return memory.detach().requires_grad_(like.requires_grad)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, recording: _Recording, x: Tensor, *weights: Tensor) -> Tensor:
        context.recording, recording.taken_by = recording, weakref.ref(context)
        recording.x.copy_(x)
        recording.forward.replay()
        return recording.y.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        context.recording.dy.copy_(gradient)
        context.recording.backward.replay()
        return None, *context.recording.gradients


class Replayed:
    """Stands in for a network's `forward`. Copies of the network stay plain."""

    def __init__(self, network: nn.Module) -> None:
        self._network, self._weights = network, list(network.parameters())
        self._recordings = defaultdict[tuple[object, ...], list[_Recording]](list)
        self._plain: Callable[[Tensor], Tensor] = network.forward
        self._recording = False

    def __deepcopy__(self, copies: dict[int, Any]) -> Any:
        return deepcopy(self._plain, copies)

    def __call__(self, x: Tensor) -> Tensor:
        network = self._network
        if self._recording or not torch.is_grad_enabled():
            return self._plain(x)
        kind = x.shape, x.dtype, x.requires_grad, network.training, torch.is_autocast_enabled()
        own = self._recordings[kind]
        if not (free := next((one for one in own if one.taken_by() is None), None)):
            self._recording = True
            try:
                own.append(free := _Recording(network, x))
            finally:
                self._recording = False
        y: Tensor = _Replay.apply(free, x, *self._weights)
        return y
