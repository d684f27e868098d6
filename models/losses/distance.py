"""Distance preservation (Benaim and Wolf, 2017): what was far apart stays far apart."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from models.losses.passes import Passes
from models.losses.term import Term
from models.spec.base import Domain
from models.spec.options import Transform

SMALLEST_SPREAD = 0.01  # A domain of one picture has none.


class Distance(Term):
    """Between the pictures of a batch."""

    def __init__(self, source: Domain, transform: Transform | None = None) -> None:
        super().__init__(source, transform=transform)
        # For the source, then the target.
        self.means, self.spreads = nn.Buffer(torch.zeros(2)), nn.Buffer(torch.ones(2))

    def distances(self, pictures: Tensor) -> Tensor:
        return torch.pdist(pictures.flatten(1), 1) / pictures[0].numel()

    def prepare(self, samples: Sequence[Passes]) -> None:
        for side, domain in enumerate((self.source, self.target)):
            found = self.distances(torch.cat([p.real(domain, self.transform) for p in samples]))
            self.means[side], self.spreads[side] = found.mean(), found.std()
        self.spreads.clamp_(min=SMALLEST_SPREAD)

    def generator_loss(self, passes: Passes) -> Tensor:
        view = self.source, self.transform
        both = torch.stack([self.distances(x) for x in (passes.real(*view), passes.fake(*view))], 1)
        before, after = ((both - self.means) / self.spreads).T
        # The last micro-batch may hold one picture, and so no pair.
        gap: Tensor = (before - after).abs().sum() / max(1, len(both))
        return gap


class SelfDistance(Distance):
    """Between the top and bottom half of each picture."""

    def distances(self, pictures: Tensor) -> Tensor:
        top, bottom = pictures.chunk(2, dim=2)
        return (top - bottom).abs().mean((1, 2, 3))
