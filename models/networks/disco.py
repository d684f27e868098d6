"""The DiscoGAN generator."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from models.networks.base import Generator
from models.networks.layers import outputs_of
from models.spec.architecture import DiscoSpec


class DiscoGenerator(Generator):
    def __init__(self, spec: DiscoSpec) -> None:
        super().__init__(spec, multiple=16)
        self.reach_px = 48
        widths = [spec.width * 2**level for level in range(4)]
        first = nn.Conv2d(spec.in_channels, spec.width, 4, 2, 1, bias=False)
        self.body = nn.Sequential(first, nn.LeakyReLU(0.2))
        for inputs, outputs in pairwise(widths):
            down = nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False)
            self.body.extend([down, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)])
        for inputs, outputs in pairwise(reversed(widths)):
            up = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)
            self.body.extend([up, nn.BatchNorm2d(outputs), nn.ReLU()])
        self.head = nn.ConvTranspose2d(spec.width, spec.out_channels, 4, 2, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        # The authors' pictures lie in [0, 1], and this is their sigmoid in our range.
        return torch.tanh(self.head(self.body((x + 1) / 2)) / 2)

    def taps(self, x: Tensor) -> list[Tensor]:
        return [x, *outputs_of(nn.Conv2d, self.body, (x + 1) / 2)]
