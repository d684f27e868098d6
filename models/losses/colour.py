"""The colour term: an area that is dark or blue for its domain stays so for the other.

Realism alone cannot tell which kind of area should become which. This is only a first guess.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.passes import Passes
from models.losses.term import Term
from models.networks.batches import with_channels
from models.spec.base import Domain

AREA_PX = 16


def _areas(pictures: Tensor) -> Tensor:
    return with_channels(F.avg_pool2d(pictures, AREA_PX), 3).permute(0, 2, 3, 1).flatten(0, 2)


class Colour(Term):
    fades_by = 0.4

    def __init__(self, source: Domain) -> None:
        super().__init__(source)
        # For the source, then the target.
        self.mean = nn.Buffer(torch.zeros(2, 1, 3))
        self.whitening = nn.Buffer(torch.zeros(2, 3, 3))

    def prepare(self, samples: Sequence[Passes]) -> None:
        for side, domain in enumerate((self.source, self.target)):
            colours = _areas(torch.cat([passes.real(domain) for passes in samples]))
            with torch.autocast(colours.device.type, enabled=False):
                spreads, axes = torch.linalg.eigh(torch.cov(colours.T))
                # Of all whitenings, the symmetric one turns colours least.
                self.whitening[side] = axes / (spreads.clamp(min=0) + 1e-5).sqrt() @ axes.T
            self.mean[side] = colours.mean(0)

    def generator_loss(self, passes: Passes) -> Tensor:
        colours = torch.stack([_areas(passes.real(self.source)), _areas(passes.fake(self.source))])
        with torch.autocast(colours.device.type, enabled=False):
            before, after = (colours - self.mean) @ self.whitening
        return F.smooth_l1_loss(after, before)
