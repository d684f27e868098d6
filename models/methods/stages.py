"""Share a budget out among the stages of a method."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn


class Stages(nn.Module):
    """A module, so that checkpoints and rollbacks hold its place with the weights."""

    def __init__(self, order: Sequence[str], shares: Mapping[Any, float]) -> None:
        super().__init__()
        self.names = [name for name in order if name in shares]
        self._shares = [shares[name] for name in self.names]
        self.number = nn.Buffer(torch.tensor(-1))
        # The step and the share of the budget at which the stage began.
        self.first_step = nn.Buffer(torch.tensor(0))
        self.began = nn.Buffer(torch.tensor(0.0, dtype=torch.float64))

    @property
    def name(self) -> str:
        return self.names[max(0, int(self.number))]

    @property
    def last(self) -> bool:
        return int(self.number) + 1 == len(self.names)

    def reached(self, name: str) -> bool:
        return name in self.names[: int(self.number) + 1]

    def advance(self, step: int, spent: float) -> bool:
        """Whether this step begins a stage. None is passed over, however short the budget."""
        if self.last or (self.number >= 0 and self.within(step, spent)[1] < 1):
            return False
        self.number.add_(1)
        self.first_step.fill_(step)
        self.began.fill_(spent)
        return True

    def within(self, step: int, spent: float) -> tuple[int, float]:
        """The stage's own step, and the share of it that is spent."""
        # What is left is shared out afresh, so that a slow preparation shortens every stage alike.
        ahead, began = self._shares[max(0, int(self.number)) :], float(self.began)
        length = (1 - began) * ahead[0] / sum(ahead)
        share = round((spent - began) / length, 9) if length > 0 else 1
        return step - int(self.first_step), min(1, max(0, share))
