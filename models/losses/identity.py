"""The identity term: a picture that is already in the target domain stays as it is."""

from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Passes
from models.losses.term import Term


class Identity(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        real = passes.real(self.target, self.transform)
        return F.l1_loss(passes.translate(self.source, real, self.transform).picture, real)
