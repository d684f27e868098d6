"""The interface that lets constraints add up."""

from collections.abc import Sequence

from torch import Tensor, nn

from models.losses.passes import Passes
from models.spec.base import Domain
from models.spec.requests import other


class Term(nn.Module):
    """One constraint on the generator that reads `source`.

    Its state lives in buffers and parameters, so a checkpoint holds it without further code.
    """

    needs_encoder = False

    def __init__(self, source: Domain) -> None:
        super().__init__()
        self.source, self.target = source, other(source)

    def prepare(self, samples: Sequence[Passes]) -> None:
        """Measure the data before the first step."""

    def generator_loss(self, passes: Passes) -> Tensor:
        raise NotImplementedError


class CriticTerm(Term):
    """A term whose own parameters are trained against the generator."""

    def critic_loss(self, passes: Passes) -> Tensor:
        raise NotImplementedError


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    # The floor keeps a window that barely holds the object from counting like a full one.
    return (values.float() * weights).mean() / weights.mean().clamp(min=0.05)
