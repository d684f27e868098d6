"""The paired term (Isola et al., 2017): the output matches its input's partner."""

import torch
from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Passes
from models.losses.reconstruction import reconstruction_loss
from models.losses.term import Term


class Paired(Term):
    def generator_loss(self, passes: Passes) -> Tensor:
        return reconstruction_loss(passes.output(self.source), passes.real(self.target))


class PairedFeatures(Term):
    """The same on pretrained features, which ask for the right texture and forgive its phase."""

    def generator_loss(self, passes: Passes) -> Tensor:
        levels = zip(self.fakes(passes), self.targets(passes), strict=True)
        losses = [F.l1_loss(fake.features, real.features) for fake, real in levels]
        return torch.stack(losses[1:]).mean()
