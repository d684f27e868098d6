"""How much of the budget is spent, and the learning rate that follows from it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from models.spec.options import Options
from models.spec.training import Budget


@dataclass
class Position:
    """Each budget that a job is given is a round, with a warm-up and a decay of its own."""

    step: int = 0
    seconds: float = 0
    round: int = 0
    round_step: int = 0  # where this round began
    round_seconds: float = 0
    delivered: int = 0  # rounds that have ended in a registered model


class Clock:
    def __init__(self, budgets: Sequence[Budget], position: Position) -> None:
        self._budgets, self.position = budgets, position
        self._started = time.monotonic() - position.seconds
        self.reserved_s = 0.0  # for the work that follows the last step

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def steps(self) -> int:
        """In this round."""
        return self.position.step - self.position.round_step

    def spent(self) -> float:
        """The share of this round's budget."""
        seconds = self.seconds + self.reserved_s - self.position.round_seconds
        return self._budgets[self.position.round].spent(self.steps, seconds)

    def round_over(self) -> bool:
        # One step always runs, even if preparation took the whole budget.
        return self.steps > 0 and self.spent() >= 1

    def next_round(self) -> bool:
        position = self.position
        if position.round + 1 == len(self._budgets):
            return False
        position.round += 1
        position.round_step, position.round_seconds = position.step, self.seconds
        return True

    def progress(self) -> float:
        delivered = self.position.delivered
        return (self.position.round - delivered + self.spent()) / (len(self._budgets) - delivered)


def rate_factor(options: Options, step: int, spent: float) -> float:
    warm = min(1, (step + 1) / (options.warmup_steps + 1))
    left = min(1, (1 - spent) / options.decay_share) if options.decay_share else 1
    return warm * (left if options.decay == "linear" else math.pow(0.01, 1 - left))
