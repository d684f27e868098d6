"""What the training loop needs from a method."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from models.methods.stages import Stages
from models.networks.backbones import Backbones
from models.networks.base import Generator, Network, TaskNetwork, all_finite
from models.networks.precision import fast_dtype
from models.spec.base import Domain, other
from models.spec.options import Options
from models.spec.preset import Output
from models.training.data import TrainingData
from models.training.engine import speed_up
from models.training.plan import Plan
from models.training.schedule import rate_factor

Losses = dict[str, float] | None  # by name; None if they were not finite


@dataclass(frozen=True)
class Setup:
    plan: Plan
    source: Domain
    data: TrainingData
    backbones: Backbones
    init: Generator | None = None
    fast_gpu: bool = False


class Method(nn.Module):
    """Turns batches into updates."""

    options: Options
    # The share of the budget after which a translator's fault is worth a warning. A painter
    # begins as a copier, or with one colour.
    warns_from = 0.2

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.options, self.data = setup.plan.options, setup.data
        self.source, self.target = setup.source, other(setup.source)
        self.fast_gpu = setup.fast_gpu and self.data.device.type == "cuda"
        mixed = self.options.precision == "auto"
        self.dtype = fast_dtype(self.data.device, self.fast_gpu) if mixed else torch.float32
        self.optimisers: list[Optimizer] = []
        self.credits: list[str] = []
        self.stages: Stages | None = None

    def place(self) -> None:
        """Move the networks to where they train. Do it before making their optimisers."""
        self.to(self.data.device)
        nn.utils.convert_conv2d_weight_memory_format(self, torch.channels_last)
        if self.data.device.type == "cpu" and self.dtype == torch.float32:
            speed_up(self)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.data.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def prepare(self, batches: int) -> None:
        """Measure the data before the first step. A resumed job skips this."""

    def enter(self, stage: str) -> None:
        """Set a stage up, before its first step."""

    def rate_factor(self, step: int, spent: float) -> float:
        return rate_factor(self.options, step, spent)

    def step(self, number: int, spent: float) -> Losses:
        """Update the networks, unless a loss or gradient is not finite.

        `spent` is the share of the job's first budget that is gone. In a method with stages, both
        arguments count from the start of the stage.
        """
        raise NotImplementedError

    def served(self, output: Output) -> Network:
        """The network to preview and save."""
        raise NotImplementedError

    def compared(self) -> dict[str, TaskNetwork]:
        """The task networks that the job's result scores, by the name of their score."""
        return {}

    def is_finite(self) -> bool:
        return all_finite(self.state_dict().values())

    def full_state(self) -> dict[str, Any]:
        """All that a resume or a rollback needs."""
        optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        return {"networks": self.state_dict(), "optimisers": optimisers}

    def load_full_state(self, state: dict[str, Any]) -> None:
        self.load_state_dict(state["networks"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
