"""Cycle consistency (Zhu et al., 2017, equation 2), for one direction."""

from torch import Tensor

from models.losses.passes import Passes
from models.losses.reconstruction import reconstruction_loss
from models.losses.term import Term


class Cycle(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        restored = passes.translate(self.target, passes.fake(self.source))
        return reconstruction_loss(restored, passes.real(self.source))
