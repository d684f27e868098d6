"""Match the moments of colours and pretrained features to the target's, inside the regions."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.passes import Level, Passes
from models.losses.term import Term
from models.networks.encoder import CHANNELS
from models.spec.base import Domain

FAKE_RATE = 0.02
REAL_RATE = 0.002


def moment_sums(level: Level) -> Tensor:
    """Second moments, with the first in the last row and the region's area in its last cell."""
    features = F.pad(level.features.permute(0, 2, 3, 1).flatten(0, 2), (0, 1), value=1)
    weights = level.region.reshape(-1, 1).to(features.dtype)
    return ((features * weights).T @ features).float() / len(features)


def _per_area(sums: Tensor) -> Tensor:
    return sums / sums[-1, -1].clamp(min=1e-6)


def _norms(gap: Tensor) -> Tensor:
    """Of the first moments, and of the second."""
    return torch.stack([gap[-1, :-1].norm(), gap[:-1, :-1].norm()])


class _Moments(nn.Module):
    """Running moments of one level. A batch alone is far too small to estimate them."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fake = nn.Buffer(torch.zeros(channels + 1, channels + 1))
        self.real = nn.Buffer(torch.zeros(channels + 1, channels + 1))
        self.first_gap = nn.Buffer(torch.ones(2))

    def gap(self) -> Tensor:
        return _per_area(self.fake) - _per_area(self.real)

    def forward(self, fake: Level, real: Level) -> Tensor:
        sums = moment_sums(fake)
        # A step that will be skipped must leave no trace. An `if` would wait for a GPU.
        self.fake.lerp_(sums.detach().where(sums.sum().isfinite(), self.fake), FAKE_RATE)
        self.real.lerp_(moment_sums(real), REAL_RATE)
        # The value is the running gap's norm, as a share of the first. The gradient is that
        # norm's too, with this batch standing in for the average.
        slope = self.gap()
        norms = _norms(slope)
        scales = 1 / ((norms + 1e-8) * self.first_gap * self.fake[-1, -1].clamp(min=0.05))
        slope[-1] *= scales[0]
        slope[:-1] *= scales[1]
        slope[:, -1] = 0
        pull = (sums * slope).sum()
        return ((norms / self.first_gap).sum() + pull - pull.detach()) / 2


class Statistics(Term):
    """Colours count too: to the judge, a blank black picture is much like a blank white one."""

    def __init__(self, source: Domain, judge: int, stages: int, bands: int) -> None:
        super().__init__(source, judge)
        self._levels = [_Moments(channels) for channels in (bands, *CHANNELS[:stages])]
        self.levels = nn.ModuleList(self._levels)

    def prepare(self, samples: Sequence[Passes]) -> None:
        for passes in samples:
            for moments, fake, real in self._zipped(passes):
                moments.fake.add_(moment_sums(fake) / len(samples))
                moments.real.add_(moment_sums(real) / len(samples))
        for moments in self._levels:
            # Dividing by a gap that was small from the start would only amplify noise.
            floor = 1 if moments is self._levels[0] else 2
            moments.first_gap.copy_(_norms(moments.gap()).clamp(min=floor))

    def generator_loss(self, passes: Passes) -> Tensor:
        return torch.stack([m(fake, real) for m, fake, real in self._zipped(passes)]).mean()

    def _zipped(self, passes: Passes) -> Iterator[tuple[_Moments, Level, Level]]:
        fakes, reals = self.fakes(passes), self.targets(passes)
        return zip(self._levels, fakes, reals, strict=True)
