"""Geometry consistency (Fu et al., 2019): translating commutes with a rotation or flip."""

from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Passes, transformed
from models.losses.term import Term


class Geometry(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        plain = passes.fake(self.source)
        turned = passes.fake(self.source, self.transform)
        # Each side chases a detached copy of the other, as in the authors' code.
        return F.l1_loss(
            plain, transformed(turned.detach(), self.transform, inverse=True)
        ) + F.l1_loss(turned, transformed(plain.detach(), self.transform))
