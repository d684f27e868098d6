"""The one training loop. It owns seeding, the schedule, progress, checkpoints and stopping."""

import io
import math
import pkgutil
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import torch

from models.errors import Invalid, ZorseError
from models.imaging.codec import Pixels
from models.methods.base import Method
from models.networks.base import Generator, best_device
from models.networks.model_file import dump_model
from models.spec.base import Domain
from models.spec.card import Card, Training
from models.spec.methods import METHODS
from models.spec.options import TranslationOptions
from models.spec.requests import TrainRequest, other
from models.training import snapshots
from models.training.data import Sources, TrainingData
from models.training.regions import SAMPLE_PICTURES, RegionFinder

STATE_VERSION = 1
REPORT_EVERY_S = 2
PREVIEW_EVERY_S = 60
PREVIEW_PICTURES = 4


@dataclass(frozen=True)
class SavedModel:
    card: Card
    content: bytes


class Observer(Protocol):
    """Where a run's news goes, and who can stop it."""

    checkpoint_every_s: float

    def should_stop(self) -> bool: ...
    def plan(self, request: dict[str, Any], device: str) -> None: ...
    def progress(self, step: int, progress: float, losses: dict[str, float]) -> None: ...
    def preview(self, step: int, jpeg: bytes) -> None: ...
    def checkpoint(self, step: int, model: SavedModel, state: bytes) -> None: ...


def rate_factor(options: TranslationOptions, step: int, spent: float) -> float:
    warm = min(1, (step + 1) / (options.warmup_steps + 1))
    return warm * min(1, (1 - spent) / options.decay_share) if options.decay_share else warm


class Run:
    def __init__(
        self,
        request: TrainRequest,
        sources: Sources,
        scratch: Path,
        observer: Observer,
        init: Generator | None = None,
        state: Path | None = None,
    ) -> None:
        self._started = time.monotonic()
        self._request, self._observer = request, observer
        self._options, self._outputs = request.resolved_options(), request.outputs()
        self._device = best_device()
        self.step = 0
        self.losses: dict[str, float] = {}

        torch.manual_seed(request.seed)
        trainer = pkgutil.resolve_name(METHODS[request.method].trainer)
        self.method: Method = trainer(request, init, self._device)
        self._data = TrainingData(sources, request, scratch, self._device)
        self._find_regions()
        if state:
            self._restore(state)
        else:
            self.method.prepare(self._data, self._sample_batches())

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def train(self) -> dict[str, SavedModel] | None:
        """Spend the budget and return the models by name, or checkpoint and stop if asked to."""
        self._observer.plan(self._resolved(), self._device.type)
        recent: dict[str, list[float]] = defaultdict(list)
        reported, previewed, saved = -math.inf, 0.0, self.seconds
        # One step always runs, even if preparation took the whole budget.
        while not self.step or self._spent() < 1:
            if self._observer.should_stop():
                self._checkpoint()
                return None
            for name, value in self._train_step().items():
                recent[name].append(value)
            if self.seconds - reported >= REPORT_EVERY_S:
                self._report(recent)
                reported = self.seconds
            # Often at first, when the pictures change fastest.
            if self.seconds - previewed >= min(previewed + REPORT_EVERY_S, PREVIEW_EVERY_S):
                self._preview()
                previewed = self.seconds
            if self.seconds - saved >= self._observer.checkpoint_every_s:
                self._checkpoint()
                saved = self.seconds
        if recent:
            self._report(recent)
        self._preview()
        return {name: self._snapshot(source) for name, source in self._outputs.items()}

    def _train_step(self) -> dict[str, float]:
        factor = rate_factor(self._options, self.step, self._spent())
        for optimiser in self.method.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * factor
        # Seeded per step, so that no random state needs saving.
        torch.manual_seed(self._request.seed * 1_000_003 + self.step)
        losses = self.method.step(self._data.batch(self.step), self.step)
        self.step += 1
        if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
            raise ZorseError(
                f"Training diverged at step {self.step}: the {broken[0]} loss is not finite. "
                "Lower options.learning_rate."
            )
        return losses

    def _spent(self) -> float:
        return self._request.budget.spent(self.step, self.seconds)

    def _sample_batches(self) -> int:
        """How much data preparation looks at. A short job cannot afford the full amount."""
        budget = self._request.budget
        return int(min(48, max(6, budget.steps or 24 * (budget.minutes or 0))))

    def _find_regions(self) -> None:
        if self._options.changes == "everything":
            return
        domains: tuple[Domain, ...] = ("A", "B")
        samples = {domain: self._data.sample(domain, SAMPLE_PICTURES) for domain in domains}
        finder = RegionFinder(samples, self._device)
        if self._options.changes == "object" or finder.found_object:
            self._data.finder = finder

    def _resolved(self) -> dict[str, Any]:
        changes = "object" if self._data.finder else "everything"
        options = self._options.model_dump(mode="json") | {"changes": changes}
        return self._request.model_dump(mode="json", exclude_none=True) | {"options": options}

    def _report(self, recent: dict[str, list[float]]) -> None:
        self.losses = {name: round(fmean(values), 5) for name, values in recent.items()}
        recent.clear()
        self._observer.progress(self.step, self._spent(), self.losses)

    def _examples(self, source: Domain) -> tuple[list[Pixels], list[Pixels]]:
        """The same few training pictures each time, before and after."""
        pictures = self._data.sample(source, PREVIEW_PICTURES)
        before = [snapshots.centre_square(picture, self._request.size) for picture in pictures]
        return before, snapshots.translate_all(self.method.served(source), before, self._device)

    def _preview(self) -> None:
        examples = self._examples(self._outputs[self._request.name])
        self._observer.preview(self.step, snapshots.preview(*examples))

    def _snapshot(self, source: Domain) -> SavedModel:
        request, generator = self._request, self.method.served(source)
        scale = request.scale
        if scale == "auto":
            scale = "fit" if self._data.finder else snapshots.choose_scale(*self._examples(source))
        card = Card(
            architecture=generator.spec,
            source=source,
            target=other(source),
            scale=scale,
            size=request.size,
            training=Training(
                request=self._resolved(),
                steps=self.step,
                seconds=round(self.seconds, 1),
                device=self._device.type,
            ),
            credits=list(dict.fromkeys([*request.credits, *self.method.credits])),
        )
        return SavedModel(card, dump_model(generator, card))

    def _checkpoint(self) -> None:
        model = self._snapshot(self._outputs[self._request.name])
        state = {
            "format_version": STATE_VERSION,
            "step": self.step,
            "seconds": self.seconds,
            "method": self.method.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.method.optimisers],
        }
        buffer = io.BytesIO()
        torch.save(state, buffer)
        self._observer.checkpoint(self.step, model, buffer.getvalue())

    def _restore(self, path: Path) -> None:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["format_version"] != STATE_VERSION:
            raise Invalid("The checkpoint comes from a newer Zorse. Upgrade to resume this job.")
        self.method.load_state_dict(state["method"])
        for optimiser, saved in zip(self.method.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.step = state["step"]
        self._started = time.monotonic() - state["seconds"]
