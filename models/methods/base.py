"""What the training loop needs from a method."""

from torch import nn
from torch.optim import Optimizer

from models.networks.base import Generator
from models.spec.base import Domain
from models.training.data import Batch, TrainingData


class Method(nn.Module):
    """Turns batches into updates. Its `state_dict` and optimisers are all that a resume needs."""

    optimisers: list[Optimizer]
    credits: list[str]

    def prepare(self, data: TrainingData, batches: int) -> None:
        """Measure the data before the first step. A resumed job skips this."""
        raise NotImplementedError

    def step(self, batch: Batch, number: int) -> dict[str, float]:
        """Update the networks once and return the losses by name."""
        raise NotImplementedError

    def served(self, source: Domain) -> Generator:
        """The generator to preview and save."""
        raise NotImplementedError
