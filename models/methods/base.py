"""What the training loop needs from a method."""

from typing import Any

from torch import nn
from torch.optim import Optimizer

from models.networks.base import Generator
from models.spec.base import Domain
from models.training.data import Batch, TrainingData


class Method(nn.Module):
    """Turns batches into updates."""

    optimisers: list[Optimizer]
    credits: list[str]

    def prepare(self, data: TrainingData, batches: int) -> None:
        """Measure the data before the first step. A resumed job skips this."""
        raise NotImplementedError

    def step(self, batch: Batch, number: int, spent: float) -> dict[str, float] | None:
        """Update the networks and return the losses by name. If any is not finite, do neither.

        `spent` is the share of the job's first budget that is gone.
        """
        raise NotImplementedError

    def served(self, source: Domain) -> Generator:
        """The generator to preview and save."""
        raise NotImplementedError

    def is_finite(self) -> bool:
        return all(tensor.isfinite().all() for tensor in self.state_dict().values())

    def full_state(self) -> dict[str, Any]:
        """All that a resume or a rollback needs."""
        optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        return {"networks": self.state_dict(), "optimisers": optimisers}

    def load_full_state(self, state: dict[str, Any]) -> None:
        self.load_state_dict(state["networks"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
