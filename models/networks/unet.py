"""The U-Net generator of pix2pix and DualGAN."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import ConvNorm, Generator, half_dropped, tanh
from models.spec.architecture import UNetSpec

DROPOUT_FROM_LEVEL = 5


def _doubling(inputs: int, outputs: int, kernel: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, kernel, 2, (kernel - 1) // 2, kernel % 2)


class UNetGenerator(Generator):
    def __init__(self, spec: UNetSpec) -> None:
        widths, (first, rest) = spec.widths, spec.kernels
        super().__init__(spec, multiple=2 ** len(widths))
        self.reach_px, self.tile_px = 2 * self.multiple, 512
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

    def _skips(self, x: Tensor, levels: int) -> list[Tensor]:
        skips: list[Tensor] = []
        for layer in self.down[:levels]:
            x = layer(F.leaky_relu(x, 0.2) if skips else x)
            skips.append(x)
        return skips

    def forward(self, x: Tensor) -> Tensor:
        skips = self._skips(x, len(self.down))
        x = skips.pop()
        for layer in self.up:
            x, level = layer(x.relu_()), len(skips) + 1
            if self.dropout and self.training and DROPOUT_FROM_LEVEL <= level < len(self.down):
                x = half_dropped(x)
            x = torch.cat([skips.pop(), x], dim=1)
        return tanh(self.head(x.relu_()))

    def taps(self, x: Tensor) -> list[Tensor]:
        return [x, *self._skips(x, 3)]
