"""Any convolution, along one axis, as plain correlations that take turns."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from models.kernels.simd import Indices
from models.networks.layers import Convolution


class Phase(NamedTuple):
    """Its t-th output is the sum of `weight[taps[n]] * input[first + t * in_step + n]`."""

    first: int
    taps: tuple[int, ...]


class Axis(NamedTuple):
    phases: tuple[Phase, ...]  # Output o belongs to phase o % len(phases).
    in_step: int
    reflect: bool
    spare: int  # the output's length is (length * len(phases) + spare) // in_step

    @property
    def first(self) -> int:
        """The first position that is read, which padding makes negative."""
        return min(phase.first for phase in self.phases)

    def outputs(self, length: int) -> int:
        return (length * len(self.phases) + self.spare) // self.in_step

    @lru_cache(maxsize=256)  # noqa: B019
    def sources(self, length: int, first: int, end: int) -> Indices:
        """For these positions of the padded input, the one to read, or -1 for a zero."""
        positions = np.arange(first, end)
        if self.reflect:
            positions = length - 1 - abs(length - 1 - abs(positions))
        return np.where((positions >= 0) & (positions < length), positions, -1)


def axes_of(conv: Convolution) -> tuple[Axis, Axis]:
    def axis(n: int) -> Axis:
        kernel, stride, padding = conv.kernel_size[n], conv.stride[n], int(conv.padding[n])
        if isinstance(conv, nn.Conv2d):
            phase, spare = Phase(-padding, tuple(range(kernel))), 2 * padding - kernel + stride
            return Axis((phase,), stride, conv.padding_mode == "reflect", spare)
        phases = []
        for output in range(stride):
            taps = tuple(range((output + padding) % stride, kernel, stride))[::-1]
            phases.append(Phase((output + padding - taps[0]) // stride, taps))
        spare = kernel - stride - 2 * padding + conv.output_padding[n]
        return Axis(tuple(phases), 1, False, spare)

    return axis(0), axis(1)


def pixels_first(x: Tensor) -> Tensor:
    """A batch as N x H x W x C. One that is channels-last is not copied."""
    return x.permute(0, 2, 3, 1).contiguous()


def taps_first(conv: Convolution) -> Tensor:
    """Its weights as height x width x inputs x outputs."""
    order = (2, 3, 1, 0) if isinstance(conv, nn.Conv2d) else (2, 3, 0, 1)
    return conv.weight.permute(order)
