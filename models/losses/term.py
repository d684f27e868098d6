"""The interface that lets constraints add up."""

import math
from collections.abc import Sequence

from torch import Tensor, nn

from models.losses.passes import Level, Passes
from models.spec.base import Domain, other
from models.spec.options import Transform


class Term(nn.Module):
    """One constraint on the generator that reads `source`.

    Its state lives in buffers and parameters, so a checkpoint holds it without further code.
    """

    # Shares of the budget: when the term joins in, and by when it has faded out.
    starts_at = 0.0
    fades_by = math.inf

    def __init__(
        self, source: Domain, judge: int | None = None, transform: Transform | None = None
    ) -> None:
        """A term that names a `judge` or a `transform` counts only on the steps that use it."""
        super().__init__()
        self.source, self.target = source, other(source)
        self.judge, self.transform = judge, transform

    def fakes(self, passes: Passes) -> list[Level]:
        return passes.fake_levels(self.source, self.judge or 0)

    def targets(self, passes: Passes) -> list[Level]:
        return passes.target_levels(self.source, self.judge or 0)

    def strength(self, spent: float) -> float:
        return max(0, 1 - spent / self.fades_by) if spent >= self.starts_at else 0

    def prepare(self, samples: Sequence[Passes]) -> None:
        """Measure the data before the first step."""

    def generator_loss(self, passes: Passes) -> Tensor:
        raise NotImplementedError


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    # The floor keeps a window that barely holds the object from counting like a full one.
    return (values.float() * weights).mean() / weights.mean().clamp(min=0.05)
