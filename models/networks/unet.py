"""The U-Net generator of pix2pix and DualGAN."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import Generator
from models.networks.layers import ConvNorm, half_dropped, tanh
from models.spec.architecture import UNetSpec

DROPOUT_FROM_LEVEL = 5
FINE_LEVELS = 5
CELL_PX = 2**FINE_LEVELS  # what a position of the last fine level stands for


def _doubling(inputs: int, outputs: int, kernel: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, kernel, 2, (kernel - 1) // 2, kernel % 2)


class _Third(nn.Module):
    """`layers` are those whose norms it is the first to reach."""

    def __init__(self, run: Callable[..., Tensor], *layers: nn.Module) -> None:
        super().__init__()
        self.forward, self.layers = run, nn.ModuleList(layers)


class UNetGenerator(Generator):
    def __init__(self, spec: UNetSpec) -> None:
        widths, (first, rest) = spec.widths, spec.kernels
        super().__init__(spec, multiple=2 ** len(widths))
        self.reach_px = 2 * self.multiple
        self.down, self.dropout = nn.ModuleList(), spec.dropout
        for level, (inputs, outputs) in enumerate(pairwise((spec.in_channels, *widths))):
            kernel = rest if level else first
            conv = nn.Conv2d(inputs, outputs, kernel, 2, (kernel - 1) // 2)
            normed = 0 < level < len(widths) - 1
            self.down.append(ConvNorm(conv, spec.affine, False, spec.eps) if normed else conv)
        self.up = nn.ModuleList()
        inputs = widths[-1]
        for outputs in reversed(widths[:-1]):
            self.up.append(ConvNorm(_doubling(inputs, outputs, rest), spec.affine, False, spec.eps))
            inputs = 2 * outputs
        self.head: nn.Module = _doubling(inputs, spec.out_channels, first)

    def _descend(self, x: Tensor, levels: range) -> list[Tensor]:
        skips: list[Tensor] = []
        for level in levels:
            x = self.down[level](F.leaky_relu(x, 0.2) if level else x)
            skips.append(x)
        return skips

    def _ascend(self, skips: list[Tensor], top: int = 0) -> Tensor:
        """Uses the skips up, from the last to the first, which is that of level `top`."""
        x = skips.pop()
        while skips:
            level = top + len(skips) + 1
            x = self.up[len(self.down) - level](x.relu_())
            if self.dropout and self.training and DROPOUT_FROM_LEVEL <= level < len(self.down):
                x = half_dropped(x)
            x = torch.cat([skips.pop(), x], dim=1)
        return x

    def _finish(self, skips: list[Tensor]) -> Tensor:
        return tanh(self.head(self._ascend(skips).relu_()))

    def forward(self, x: Tensor) -> Tensor:
        return self._finish(self._descend(x, range(len(self.down))))

    def thirds(self) -> tuple[nn.Module, nn.Module, nn.Module]:
        """Down the fine levels, through the coarse ones, and up: `up(x, across(down(x)))`."""
        fine, coarse = range(FINE_LEVELS), range(FINE_LEVELS, len(self.down))

        def across(cells: Tensor) -> Tensor:
            return self._ascend([cells, *self._descend(cells, coarse)], fine[-1])

        def up(x: Tensor, returned: Tensor) -> Tensor:
            return self._finish([*self._descend(x, fine[:-1]), returned])

        return (
            _Third(lambda x: self._descend(x, fine)[-1], *self.down[: len(fine)]),
            _Third(across, *self.down[len(fine) :], *self.up[: len(coarse)]),
            _Third(up, *self.up[len(coarse) :]),
        )

    def taps(self, x: Tensor) -> list[Tensor]:
        return [x, *self._descend(x, range(min(3, len(self.down))))]
