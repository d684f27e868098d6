"""Terms that keep change on the object. Left to itself, a mask falls to zero and stays there."""

from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Passes, smallness
from models.losses.term import Term


class Mask(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        logits = passes.output(self.source).logits
        assert logits is not None
        region = passes.region(self.source)
        weight = smallness(region).clamp(min=1) ** 0.6
        return F.binary_cross_entropy_with_logits(logits, region, pos_weight=weight)


class Background(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        change = passes.fake(self.source) - passes.unchanged(self.source)
        return (change.abs() * (1 - passes.region(self.source))).mean()
