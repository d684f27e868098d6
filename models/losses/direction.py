"""The direction term: every picture goes the whole way from one domain to the other.

Matching a distribution lets a generator give up on its hardest pictures. This does not.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.passes import Level, Passes
from models.losses.term import Term
from models.networks.encoder import CHANNELS
from models.spec.base import Domain

GOAL = 1.2  # 0 is the untrained generator's mean picture, and 1 the target's


def _pooled(levels: Sequence[Level], axes: tuple[int, ...]) -> Tensor:
    features, region = (torch.cat(part) for part in zip(*levels, strict=True))
    return (features.float() * region).sum(axes) / region.sum(axes).clamp(min=0.3)


class Direction(Term):
    def __init__(self, source: Domain, judge: int, stages: int) -> None:
        super().__init__(source, judge)
        self.start = nn.Buffer(torch.zeros(CHANNELS[stages - 1]))
        self.way = nn.Buffer(torch.zeros(CHANNELS[stages - 1]))

    def prepare(self, samples: Sequence[Passes]) -> None:
        self.start.copy_(_pooled([self.fakes(passes)[-1] for passes in samples], (0, 2, 3)))
        end = _pooled([self.targets(passes)[-1] for passes in samples], (0, 2, 3))
        self.way.copy_(end - self.start)

    def generator_loss(self, passes: Passes) -> Tensor:
        level = self.fakes(passes)[-1]
        along = ((_pooled([level], (2, 3)) - self.start) * self.way).sum(1)
        # The floor keeps domains that barely differ from amplifying noise.
        gone = along / self.way.square().sum().clamp(min=4)
        shown = (5 * level.region.mean((1, 2, 3))).clamp(max=1)  # A window may miss the object.
        return (F.relu(GOAL - gone).square() * shown).mean()
