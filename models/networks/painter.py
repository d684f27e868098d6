"""The fast recipe's generator: a pretrained encoder and a small decoder.

It paints over its input through a mask of its own or, for a drawing, picks colours from a palette.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import Generator
from models.networks.batches import with_channels
from models.networks.encoder import Encoder
from models.networks.layers import tanh
from models.spec.architecture import PainterSpec

STAGES = 3
GRAIN_PERIOD = 128  # at stride 2
_REACH = 1.2  # the bound on paint before it is clamped
_DECISIVENESS = 2  # 1 would blend colours by their odds, which blurs thin lines


class PixelNorm(nn.Module):
    """Per pixel, so that a result never depends on the picture's size or on distant content."""

    eps = 1e-4

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x.permute(0, 2, 3, 1), x.shape[1:2], eps=self.eps).permute(0, 3, 1, 2)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = PixelNorm()
        self.conv1 = nn.Conv2d(width, width, 3, 1, 1)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.conv2(F.leaky_relu_(self.conv1(self.norm(x)), 0.2))
        return change.add_(x)


class _Level(nn.Module):
    def __init__(self, below: int | None, skip: int, width: int, blocks: int, grain: int) -> None:
        super().__init__()
        self.skip = nn.Conv2d(skip, width, 1)
        self.lift = nn.Conv2d(below, width, 1) if below else None
        self.grain = nn.Conv2d(grain, width, 1, bias=False) if below and grain else None
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)), PixelNorm())

    def forward(self, below: Tensor, skip: Tensor, grain: Tensor) -> Tensor:
        x = self.skip(skip)
        if self.lift is not None:
            x += F.interpolate(self.lift(below), scale_factor=2, mode="bilinear")
        if self.grain is not None:
            step = grain.shape[2] // x.shape[2]
            x += self.grain((F.avg_pool2d(grain, step) if step > 1 else grain) * (step / 2))
        result: Tensor = self.blocks(x)
        return result


class Painter(Generator):
    spec: PainterSpec

    def __init__(self, spec: PainterSpec) -> None:
        super().__init__(spec, multiple=16)
        self.reach_px, self.period_px = 128, 2 * GRAIN_PERIOD
        self.encoder = Encoder(STAGES)
        # Noise lets a texture start in a flat area. It is stored, so that serving repeats.
        grain = torch.randn(1, spec.grain, GRAIN_PERIOD, GRAIN_PERIOD)
        self.grain = nn.Buffer(grain.contiguous(memory_format=torch.channels_last))
        self.palette = nn.Buffer(torch.zeros(spec.palette, spec.out_channels))
        widths, skips = spec.widths, (*reversed(self.encoder.channels), 4 * spec.in_channels)
        self.levels = nn.ModuleList(
            _Level(*level, spec.grain)
            for level in zip((None, *widths[:-1]), skips, widths, spec.blocks, strict=True)
        )
        # Outputs for each of the four pixels under a stride-2 position.
        self.head = nn.Conv2d(widths[-1], (spec.palette or spec.out_channels + 2) * 4, 3, 1, 1)
        with torch.no_grad():
            self.head.weight *= 0.1

    @torch.no_grad()
    def start_near(self, source_colour: Tensor, target_colour: Tensor, masked: Tensor) -> None:
        """Begin at the target's mean colour. From far away, training can settle on a wrong one."""
        assert self.head.bias is not None
        bias = self.head.bias.view(-1, 4)
        under = with_channels(source_colour[None, :, None, None], len(target_colour)).flatten()
        bias[:-2] = (torch.atanh(target_colour / _REACH) - under)[:, None]
        bias[-1] = masked.logit(eps=0.02)

    @torch.no_grad()
    def start_with(self, palette: Tensor, shares: Tensor) -> None:
        assert self.head.bias is not None
        self.palette.copy_(palette)
        self.head.bias.view(-1, 4)[:] = (shares + 1e-3).log()[:, None]

    def decode(self, x: Tensor, grain: Tensor) -> Tensor:
        """The head's outputs. They and `grain` have half the height and width of `x`."""
        hidden = x
        # The encoder sees any bands mixed into three. Doubled, they have about its colours' spread.
        colours = self.encoder.colours(with_channels(x, 3))
        bands = colours if self.spec.in_channels == 3 else 2 * x
        skips = (*reversed(self.encoder.features(colours)), F.pixel_unshuffle(bands, 2))
        for level, skip in zip(self.levels, skips, strict=True):
            hidden = level(hidden, skip, grain)
        outputs: Tensor = self.head(hidden)
        return outputs

    def render(self, x: Tensor, outputs: Tensor, serving: bool = False) -> tuple[Tensor, Tensor]:
        """The translation, and the logits of its mask or of its palette's colours."""
        if len(self.palette):
            outputs = F.pixel_shuffle(outputs, 2).float()
            with torch.autocast(x.device.type, enabled=False):  # Flat colours must be exact.
                odds = (_DECISIVENESS * outputs).permute(0, 2, 3, 1).softmax(3)
                return (odds @ self.palette).permute(0, 3, 1, 2), outputs
        # Neighbours are averaged, or the four outputs of a position could weave a checkerboard.
        outputs = F.pad(F.pixel_shuffle(outputs.contiguous(), 2).float(), (0, 1, 0, 1), "replicate")
        outputs = outputs[:, :, 1:] + outputs[:, :, :-1]
        outputs = (outputs[..., 1:] + outputs[..., :-1]).div_(4)
        colour, fade, mask = outputs.split([self.spec.out_channels, 1, 1], dim=1)
        x = with_channels(x, self.spec.out_channels).contiguous()  # Planes suit so few channels.
        # Bounded, so that a faint mask cannot be outweighed by a huge change. The factors make it
        # nearly the identity at the start, and let it reach black and white.
        paint = _REACH * tanh(torch.addcmul(colour, x, torch.sigmoid(-fade), value=2))
        share = mask.sigmoid()
        if serving:  # A faint mask would leave a ghost. Training needs its gradient.
            paint, share = paint.clamp_(-1, 1), torch.minimum(share, 2 * share - 0.5).clamp_(min=0)
        else:  # The gradient skips the clamp, or an area that overshoots could never come back.
            paint = paint + (paint.clamp(-1, 1) - paint).detach()
        return torch.lerp(x, paint, share), mask

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = (torch.arange(side // 2, device=x.device) for side in x.shape[2:])
        places = (rows[:, None] % GRAIN_PERIOD * GRAIN_PERIOD + columns % GRAIN_PERIOD).flatten()
        grain = self.grain[0].flatten(1).T.index_select(0, places)
        grain = grain.view(1, rows.shape[0], columns.shape[0], self.spec.grain).permute(0, 3, 1, 2)
        return self.render(x, self.decode(x, grain), serving=True)[0]

    def taps(self, x: Tensor) -> list[Tensor]:
        return list(self.encoder(x))
