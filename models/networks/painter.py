"""The fast recipe's generator: it paints over its input, through a mask of its own."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import Generator
from models.networks.encoder import CHANNELS, Encoder
from models.spec.architecture import PainterSpec

_REACH = 1.2  # the bound on paint before it is clamped


def _pixel_norm(x: Tensor) -> Tensor:
    # Per pixel, so that a result never depends on the picture's size or on distant content.
    return x * torch.rsqrt(x.square().mean(dim=1, keepdim=True) + 1e-4)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(width, width, 3, 1, 1)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.conv2(F.leaky_relu(self.conv1(_pixel_norm(x)), 0.2))
        return x + change


class _Level(nn.Module):
    def __init__(self, below: int | None, skip: int, width: int, blocks: int) -> None:
        super().__init__()
        self.skip = nn.Conv2d(skip, width, 1)
        self.lift = nn.Conv2d(below, width, 1) if below else None
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(blocks)))

    def forward(self, below: Tensor, skip: Tensor) -> Tensor:
        x = self.skip(skip)
        if self.lift is not None:
            x = x + F.interpolate(self.lift(below), scale_factor=2, mode="bilinear")
        return _pixel_norm(self.blocks(x))


class Painter(Generator):
    def __init__(self, spec: PainterSpec) -> None:
        super().__init__(spec, multiple=16)
        self.encoder = Encoder()
        widths, skips = spec.widths, (*reversed(CHANNELS), 4 * 3)
        self.levels = nn.ModuleList(
            _Level(*level)
            for level in zip((None, *widths[:-1]), skips, widths, (2, 2, 1, 1), strict=True)
        )
        # Five outputs for each of the four pixels under a stride-2 position.
        self.head = nn.Conv2d(widths[-1], 5 * 4, 3, 1, 1)
        with torch.no_grad():
            self.head.weight *= 0.1

    @torch.no_grad()
    def start_near(self, source_colour: Tensor, target_colour: Tensor, masked: Tensor) -> None:
        """Begin at the target's mean colour. From far away, training can settle on a wrong one."""
        assert self.head.bias is not None
        bias = self.head.bias.view(5, 4)
        bias[:3] = (torch.atanh(target_colour / _REACH) - source_colour)[:, None]
        bias[4] = masked.logit(eps=0.02)

    def paint(self, x: Tensor, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The translation and its mask's logits, given the encoder's features of `x`."""
        hidden = x
        skips = (*reversed(features), F.pixel_unshuffle(x, 2))
        for level, skip in zip(self.levels, skips, strict=True):
            hidden = level(hidden, skip)
        outputs = F.pixel_shuffle(self.head(hidden), 2).float()
        colour, fade, mask = outputs.split([3, 1, 1], dim=1)
        # Bounded, so that a faint mask cannot be outweighed by a huge change. The factors make it
        # nearly the identity at the start, and let it reach black and white.
        paint = _REACH * torch.tanh(colour + x * 2 * torch.sigmoid(-fade))
        # The gradient skips the clamp, or an area that overshoots could never come back.
        paint = paint + (paint.clamp(-1, 1) - paint).detach()
        return torch.lerp(x, paint, mask.sigmoid()), mask

    def forward(self, x: Tensor) -> Tensor:
        return self.paint(x, self.encoder(x))[0]
