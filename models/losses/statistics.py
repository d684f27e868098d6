"""Match the moments of colours and pretrained features to the target's, inside the regions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from models.losses.passes import Level, Passes
from models.losses.term import Term
from models.networks.encoder import CHANNELS
from models.spec.base import Domain

FAKE_RATE = 0.02
REAL_RATE = 0.002


def moment_sums(level: Level) -> Tensor:
    """Second moments, with the first in the last row and the region's area in its last cell."""
    features = level.features.permute(0, 2, 3, 1).flatten(0, 2)
    features = torch.cat([features, torch.ones_like(features[:, :1])], dim=1)
    weights = level.region.reshape(-1, 1).to(features.dtype)
    return ((features * weights).T @ features).float() / len(features)


def _per_area(sums: Tensor) -> Tensor:
    return sums / sums[-1, -1].clamp(min=1e-6)


def _parts(moments: Tensor) -> tuple[Tensor, Tensor]:
    return moments[-1, :-1], moments[:-1, :-1]


class _Moments(nn.Module):
    """Running moments of one level. A batch alone is far too small to estimate them."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fake = nn.Buffer(torch.zeros(channels + 1, channels + 1))
        self.real = nn.Buffer(torch.zeros(channels + 1, channels + 1))
        self.first_gap = nn.Buffer(torch.ones(2))

    def gaps(self) -> tuple[Tensor, Tensor]:
        return _parts(_per_area(self.fake) - _per_area(self.real))

    def forward(self, fake: Level, real: Level) -> Tensor:
        sums = moment_sums(fake)
        self.fake.lerp_(sums.detach(), FAKE_RATE)
        self.real.lerp_(moment_sums(real), REAL_RATE)
        # The value is the running gap's norm, as a share of the first. The gradient is that
        # norm's too, with this batch standing in for the average.
        pull = _parts((sums - sums.detach()) / self.fake[-1, -1].clamp(min=0.05))
        losses = [
            (gap.norm() + (change * gap).sum() / (gap.norm() + 1e-8)) / first
            for change, gap, first in zip(pull, self.gaps(), self.first_gap, strict=True)
        ]
        return torch.stack(losses).mean()


def _levels(passes: Passes, x: Tensor, domain: Domain) -> list[Level]:
    """Colours count too: to the encoder, a blank black picture is much like a blank white one."""
    region = passes.region(domain)
    return [Level(x, region), *passes.levels(x, region)]


class Statistics(Term):
    needs_encoder = True

    def __init__(self, source: Domain) -> None:
        super().__init__(source)
        self._levels = [_Moments(channels) for channels in (3, *CHANNELS)]
        self.levels = nn.ModuleList(self._levels)

    def prepare(self, samples: Sequence[Passes]) -> None:
        for passes in samples:
            sources = _levels(passes, passes.real(self.source), self.source)
            targets = _levels(passes, passes.real(self.target), self.target)
            for moments, source, target in zip(self._levels, sources, targets, strict=True):
                moments.fake.add_(moment_sums(source) / len(samples))
                moments.real.add_(moment_sums(target) / len(samples))
        for moments in self._levels:
            norms = torch.stack([gap.norm() for gap in moments.gaps()])
            # Dividing by a gap that was small from the start would only amplify noise.
            moments.first_gap.copy_(norms.clamp(min=2))

    def generator_loss(self, passes: Passes) -> Tensor:
        fakes = _levels(passes, passes.fake(self.source), self.source)
        reals = _levels(passes, passes.real(self.target), self.target)
        losses = [m(fake, real) for m, fake, real in zip(self._levels, fakes, reals, strict=True)]
        return torch.stack(losses).mean()
