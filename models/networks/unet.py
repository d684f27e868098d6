"""The U-Net generator of pix2pix."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import ConvNorm, Generator
from models.spec.architecture import UNetSpec


class UNetGenerator(Generator):
    def __init__(self, spec: UNetSpec) -> None:
        widths = spec.widths
        super().__init__(spec, multiple=2 ** len(widths))
        self.down = nn.ModuleList()
        for level, (inputs, outputs) in enumerate(pairwise((spec.in_channels, *widths))):
            conv = nn.Conv2d(inputs, outputs, 4, 2, 1)
            normed = 0 < level < len(widths) - 1
            self.down.append(ConvNorm(conv, spec.affine, relu=False) if normed else conv)
        self.up = nn.ModuleList()
        inputs = widths[-1]
        for outputs in reversed(widths[:-1]):
            transposed = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)
            self.up.append(ConvNorm(transposed, spec.affine, relu=False))
            inputs = 2 * outputs
        self.head = nn.ConvTranspose2d(inputs, spec.out_channels, 4, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for layer in self.down:
            x = layer(F.leaky_relu(x, 0.2) if skips else x)
            skips.append(x)
        x = skips.pop()
        for layer in self.up:
            x = torch.cat([skips.pop(), layer(x.relu())], dim=1)
        return torch.tanh(self.head(x.relu()))
