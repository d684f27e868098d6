"""Cycle consistency (Zhu et al., 2017, equation 2), for one direction."""

from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Passes
from models.losses.reconstruction import reconstruction_loss
from models.losses.term import Term
from models.spec.base import Domain
from models.spec.options import Transform


class Cycle(Term):
    def __init__(
        self,
        source: Domain,
        transform: Transform | None = None,
        squared: bool = False,
        laps: int = 1,
    ) -> None:
        super().__init__(source, transform=transform)
        self.squared, self.laps = squared, laps

    def generator_loss(self, passes: Passes) -> Tensor:
        start = picture = passes.real(self.source, self.transform)
        for domain in (self.source, self.target) * self.laps:
            output = passes.translate(domain, picture, self.transform)
            picture = output.picture
        return F.mse_loss(picture, start) if self.squared else reconstruction_loss(output, start)
