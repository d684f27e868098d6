"""The structure term: edges stay where they are, however the light changes."""

import torch
from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Passes
from models.losses.term import Term

_FLAT = 2e-4  # Below this squared slope, a window counts as having no edge.


class Structure(Term):
    """One minus the local correlation of slopes, at two scales."""

    def generator_loss(self, passes: Passes) -> Tensor:
        # In log brightness, dimming the light leaves a slope as it was.
        old, new = (
            torch.log(x.mean(1, keepdim=True) + 1.1)
            for x in (passes.real(self.source), passes.fake(self.source))
        )
        halved = F.avg_pool2d(old, 2), F.avg_pool2d(new, 2)
        return 1 - (_agreement(old, new) + _agreement(*halved)) / 2


def _agreement(first: Tensor, second: Tensor) -> Tensor:
    def local(product: Tensor) -> Tensor:
        return F.avg_pool2d(product.sum(1, keepdim=True), 8, 4) + _FLAT

    one, two = (
        torch.cat([x.diff(dim=2)[..., 1:], x.diff(dim=3)[..., 1:, :]], 1) for x in (first, second)
    )
    return (local(one * two) / (local(one * one) * local(two * two)).sqrt()).mean()
