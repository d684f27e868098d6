"""Notice divergence, and go back to the last state that was sound."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from models.errors import ZorseError
from models.methods.base import Method

MAX_SKIPPED_IN_A_ROW = 5
MAX_ROLLBACKS_IN_A_ROW = 4
EXPLOSION = 20  # times the losses' level in the sound state


@dataclass
class Recovery:
    sound: dict[str, Any] = field(default_factory=dict)
    sound_step: int = 0
    sound_level: float = 0
    level: float = 0  # a running mean of the summed losses
    rate: float = 1  # multiplies the learning rates
    skipped: int = 0
    rollbacks: int = 0
    skipped_in_a_row: int = 0
    rollbacks_in_a_row: int = 0

    def mark(self, method: Method, step: int) -> None:
        self.sound, self.sound_step = deepcopy(method.full_state()), step
        self.sound_level, self.rollbacks_in_a_row = self.level, 0

    def watch(self, losses: dict[str, float] | None) -> str | None:
        """Take a step's losses, or None if it was skipped. Returns any sign of divergence."""
        if losses is None:
            self.skipped += 1
            self.skipped_in_a_row += 1
            stuck = self.skipped_in_a_row >= MAX_SKIPPED_IN_A_ROW
            return "its losses are not finite" if stuck else None
        self.skipped_in_a_row = 0
        total = math.fsum(map(abs, losses.values()))
        self.sound_level = self.sound_level or total
        self.level += 0.05 * (total - self.level)
        return "its losses exploded" if self.level > EXPLOSION * (self.sound_level + 1) else None

    def may_roll_back(self) -> bool:
        return self.rollbacks_in_a_row < MAX_ROLLBACKS_IN_A_ROW

    def roll_back(self, method: Method, step: int, cause: str) -> str:
        """Returns what to tell the user."""
        problem = f"Training diverged at step {step:,}: {cause}."
        if not self.may_roll_back():
            raise ZorseError(
                f"{problem} Going back and halving the learning rate {MAX_ROLLBACKS_IN_A_ROW} "
                "times did not help. Lower options.learning_rate or the terms' weights."
            )
        # A copy, since an optimiser adopts the tensors that it is given.
        method.load_full_state(deepcopy(self.sound))
        self.rate /= 2
        self.level, self.skipped_in_a_row = self.sound_level, 0
        self.rollbacks += 1
        self.rollbacks_in_a_row += 1
        return f"{problem} It goes on from step {self.sound_step:,} at half the learning rate."
