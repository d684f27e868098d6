"""Terms that keep change on the object. Left to itself, a mask falls to zero and stays there."""

from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Passes
from models.losses.term import Term


class Mask(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        logits = passes.translate(self.source, passes.real(self.source)).mask_logits
        assert logits is not None
        return F.binary_cross_entropy_with_logits(logits, passes.region(self.source))


class Background(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        change = passes.fake(self.source) - passes.real(self.source)
        return (change.abs() * (1 - passes.region(self.source))).mean()
