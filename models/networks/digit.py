"""The 32 px generator that GcGAN and DistanceGAN use for digits."""

import torch
from torch import Tensor, nn

from models.networks.base import Generator
from models.networks.layers import outputs_of
from models.spec.architecture import DigitSpec

HALVING_LAYERS = 6  # two convolutions, each with its norm and activation


class DigitGenerator(Generator):
    def __init__(self, spec: DigitSpec) -> None:
        super().__init__(spec, multiple=4)
        narrow, wide = spec.width, 2 * spec.width
        self.body, self.noise = nn.Sequential(), spec.noise
        for conv in (
            nn.Conv2d(spec.in_channels, narrow, 4, 2, 1),
            nn.Conv2d(narrow, wide, 4, 2, 1),
            nn.Conv2d(wide, wide, 3, 1, 1),
            nn.Conv2d(wide, wide, 3, 1, 1),
            nn.ConvTranspose2d(wide, narrow, 4, 2, 1),
        ):
            self.body.extend([conv, nn.BatchNorm2d(conv.out_channels), nn.LeakyReLU(0.05)])
        self.head = nn.ConvTranspose2d(narrow, spec.out_channels, 4, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        if not (self.noise and self.training):
            return torch.tanh(self.head(self.body(x)))
        hidden = self.body[:HALVING_LAYERS](x)
        hidden = hidden + self.noise * torch.randn_like(hidden[..., :1, :1])
        return torch.tanh(self.head(self.body[HALVING_LAYERS:](hidden)))

    def taps(self, x: Tensor) -> list[Tensor]:
        return [x, *outputs_of(nn.Conv2d, self.body, x)]
