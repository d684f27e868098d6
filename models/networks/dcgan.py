"""The DeshuffleGAN generator."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from models.networks.base import Sampler
from models.spec.architecture import DcganSpec


def level_widths(spec: DcganSpec) -> list[int]:
    """From half the picture's side down to 4x4."""
    return [min(spec.width * 2**level, 2048) for level in range(spec.side.bit_length() - 3)]


class Dcgan(Sampler):
    spec: DcganSpec

    def __init__(self, spec: DcganSpec) -> None:
        super().__init__(spec)
        self.body = nn.Sequential()
        for inputs, outputs in pairwise((spec.latent, *reversed(level_widths(spec)))):
            stride, padding = (2, 1) if len(self.body) else (1, 0)
            up = nn.ConvTranspose2d(inputs, outputs, 4, stride, padding, bias=False)
            self.body.extend([up, nn.BatchNorm2d(outputs), nn.ReLU()])
        self.head = nn.ConvTranspose2d(spec.width, spec.out_channels, 4, 2, 1, bias=False)

    def noise(self, count: int, random: torch.Generator | None = None) -> Tensor:
        return torch.randn(count, self.spec.latent, generator=random)

    def sample(self, noise: Tensor) -> list[Tensor]:
        return [torch.tanh(self.head(self.body(noise[..., None, None])).float())]
