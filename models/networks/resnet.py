"""The ResNet generator of CycleGAN and GcGAN, with CUT's and GAN Compression's variations."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import Generator
from models.networks.layers import ConvNorm, half_dropped, tanh
from models.spec.architecture import ResNetSpec


def binomial_filter(side: int) -> Tensor:
    """CUT's anti-aliasing filter of side 3 or 4, summing to 1."""
    row = torch.tensor({3: [1.0, 2, 1], 4: [1.0, 3, 3, 1]}[side])
    return torch.outer(row, row) / row.sum() ** 2


class BlurDown(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filter = nn.Buffer(binomial_filter(3), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        channels = x.shape[1]
        weight = self.filter.to(x.dtype).repeat(channels, 1, 1, 1)
        return F.conv2d(F.pad(x, (1, 1, 1, 1), "reflect"), weight, stride=2, groups=channels)


def _reflecting(inputs: int, outputs: int, kernel: int, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, 1, kernel // 2, groups=groups, padding_mode="reflect")


class Block(nn.Module):
    def __init__(self, outer: int, inner: int, spec: ResNetSpec) -> None:
        super().__init__()
        self.layers, self.dropout = nn.Sequential(), spec.dropout
        for inputs, outputs, relu in ((outer, inner, True), (inner, outer, False)):
            if spec.separable:
                depthwise = _reflecting(inputs, inputs, 3, groups=inputs)
                self.layers.append(ConvNorm(depthwise, spec.affine, relu=False))
            conv = (
                nn.Conv2d(inputs, outputs, 1) if spec.separable else _reflecting(inputs, outputs, 3)
            )
            self.layers.append(ConvNorm(conv, spec.affine, relu))

    def forward(self, x: Tensor) -> Tensor:
        change = x
        for number, layer in enumerate(self.layers):
            if self.dropout and self.training and number == len(self.layers) // 2:
                change = half_dropped(change)
            change = layer(change)
        return x + change


class ResNetGenerator(Generator):
    spec: ResNetSpec

    def __init__(self, spec: ResNetSpec) -> None:
        super().__init__(spec, multiple=4)
        self.reach_px, self.tile_px = 28 + 4 * len(spec.blocks), 512
        affine, outer = spec.affine, spec.down[-1]
        layers: list[nn.Module] = [ConvNorm(_reflecting(spec.in_channels, spec.stem, 7), affine)]
        for inputs, outputs in pairwise((spec.stem, *spec.down)):
            stride = 1 if spec.antialias_down else 2
            layers.append(ConvNorm(nn.Conv2d(inputs, outputs, 3, stride, 1), affine))
            if spec.antialias_down:
                layers.append(BlurDown())
        layers += [Block(outer, inner, spec) for inner in spec.blocks]
        for inputs, outputs in pairwise((outer, *spec.up)):
            if spec.antialias_up:
                # CUT's padded, transposed binomial filter is exactly this interpolation.
                layers.append(nn.Upsample(scale_factor=2, mode="bilinear"))
                layers.append(ConvNorm(nn.Conv2d(inputs, outputs, 3, 1, 1), affine))
            else:
                layers.append(ConvNorm(nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, 1), affine))
        self.body = nn.Sequential(*layers)
        self.head: nn.Module = _reflecting(spec.up[-1], spec.out_channels, 7)

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(self.body(x))

    def finish(self, features: Tensor) -> Tensor:
        return tanh(self.head(features))

    def taps(self, x: Tensor) -> list[Tensor]:
        """CUT's: the padded input, both halving convolutions, and the first and fifth block."""
        found, blocks = [F.pad(x, (3, 3, 3, 3), "reflect")], []
        x = self.body[0](x)
        for layer in self.body[1:]:
            if isinstance(layer, Block):
                x = layer(x)
                blocks.append(x)
            elif not blocks and isinstance(layer, ConvNorm):
                found.append(layer.conv(x))
                x = layer.norm(found[-1]).relu()
            elif not blocks:
                x = layer(x)
            if len(blocks) == 5:
                break
        return [*found, *blocks[:1], *blocks[1:][-1:]]
