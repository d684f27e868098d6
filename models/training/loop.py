"""The one training loop. It owns seeding, the schedule, reviews, checkpoints and stopping."""

import math
import pkgutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import torch

from models.imaging.labels import Labels
from models.methods.base import Method, Setup
from models.networks.backbones import DINOV2, Backbones
from models.networks.base import Generator, best_device
from models.networks.model_file import dump_model
from models.spec.bands import Bands
from models.spec.base import Domain, other
from models.spec.card import Card, Training
from models.spec.command import training_command
from models.spec.methods import METHODS
from models.spec.options import TranslationOptions
from models.spec.training import Budget, TrainRequest
from models.training import snapshots
from models.training.data import TrainingData
from models.training.health import WARNINGS
from models.training.pictures import Pictures, Sources
from models.training.plan import needs_patches, survey
from models.training.regions import Patches, RegionFinder
from models.training.review import Reviewer
from models.training.scale import choose_scale
from models.training.schedule import Clock, Position
from models.training.selection import Best
from models.training.snapshots import SavedModel
from models.training.state import State

REPORT_EVERY_S = 2
PREVIEW_EVERY_S = 60
REVIEW_EVERY_SHARE = 0.1  # of the budget, but within these numbers of steps:
REVIEW_STEPS = (100, 3000)


class Observer(Protocol):
    """Where a run's news goes, and who can stop it."""

    checkpoint_every_s: float

    def should_stop(self) -> bool: ...
    def plan(self, request: dict[str, Any], device: str) -> None: ...
    def stage(self, step: int, name: str) -> None: ...
    def progress(self, step: int, progress: float, losses: dict[str, float]) -> None: ...
    def preview(self, step: int, jpeg: bytes) -> None: ...
    def scores(self, step: int, model: str, scores: dict[str, float], best: bool) -> None: ...
    def warning(self, step: int, code: str, message: str) -> None: ...
    def checkpoint(self, step: int, model: SavedModel, state: bytes) -> None: ...


class Run:
    def __init__(
        self,
        request: TrainRequest,
        sources: Sources,
        scratch: Path,
        observer: Observer,
        backbones: Backbones,
        init: Generator | None = None,
        state: Path | None = None,
        more: Sequence[Budget] = (),
        labels: Labels | None = None,
        bands: Mapping[Domain, Bands] | None = None,
        fast_gpu: bool = False,
    ) -> None:
        entry = METHODS[request.method]
        saved = State.read(state, entry.options) if state else None
        self._clock = Clock([request.budget, *more], saved.position if saved else Position())
        self._request, self._more, self._observer = request, more, observer
        self._outputs, self._device = request.outputs(), best_device()
        self._pictures = pictures = Pictures(sources, request, scratch, labels)
        self._reviewer = Reviewer(pictures, backbones, self._device)
        self._bands = bands or {}
        self.losses: dict[str, float] = {}

        torch.manual_seed(request.seed)
        options = saved.plan.options if saved else request.resolved_options()
        # Now, so that a missing one is reported before any work.
        if any(pictures.held_out.values()):
            backbones.locate(DINOV2)
        if isinstance(options, TranslationOptions) and options.changes == "auto":
            for name in options.backbones:
                backbones.locate(name)
        patches = Patches(backbones, self._device) if needs_patches(options) else None
        self._state = saved or State(
            *survey(request, pictures, patches, init.spec if init else None), self._clock.position
        )
        plan, parts = self._state.plan, self._state.parts
        finder = RegionFinder(patches, parts, self._state.regions) if patches and parts else None
        self._data = TrainingData(pictures, plan.options, request.seed, self._device, finder)
        trainer = pkgutil.resolve_name(entry.trainer)
        setup = Setup(plan, request.source, self._data, backbones, init, fast_gpu)
        self.method: Method = trainer(setup)
        if saved:
            self.method.load_full_state(saved.method)
        else:
            self.method.prepare(self._sample_batches())
            self._state.credits = list(dict.fromkeys([*request.credits, *self.method.credits]))
            self._state.recovery.mark(self.method, 0)

    @property
    def step(self) -> int:
        return self._clock.position.step

    def train(self) -> dict[str, SavedModel] | None:
        """Spend the budget and return the models by name, or checkpoint and stop if asked to."""
        self._observer.plan(self._resolved(), self._device.type)
        for notice in self._request.notices():
            self.warn_once("option", notice)
        position = self._clock.position
        if position.delivered > position.round:
            self._clock.next_round()
        while True:
            if not self._train_round():
                return None
            if not self._clock.next_round():
                break
        position.delivered = position.round + 1
        return {name: self._snapshot(name, self._state.best.get(name)) for name in self._outputs}

    def metrics(self) -> dict[str, Any]:
        recovery = self._state.recovery
        return {
            "steps": self.step,
            "seconds": round(self._clock.seconds, 1),
            "losses": self.losses,
            "held_out": {n: {"step": b.step, **b.scores} for n, b in self._state.best.items()},
            "skipped_steps": recovery.skipped,
            "rollbacks": recovery.rollbacks,
            "warnings": self._state.warned,
        }

    def state(self) -> bytes:
        self._state.method = self.method.full_state()
        self._state.position.seconds = self._clock.seconds
        return self._state.dump()

    def _train_round(self) -> bool:
        """False if it was stopped."""
        clock, recent = self._clock, defaultdict[str, list[float]](list)
        # Preparation counts too, as work that a crash would cost.
        reported, previewed, saved = -math.inf, 0.0, clock.position.seconds
        began = clock.seconds
        stages = self.method.stages
        while not clock.round_over() or (stages and not stages.last):
            if self._observer.should_stop():
                self._checkpoint()
                return False
            if clock.steps and clock.seconds - saved >= self._observer.checkpoint_every_s:
                self._checkpoint()
                saved = clock.seconds
            for name, value in self._train_step().items():
                recent[name].append(value)
            if clock.seconds - reported >= REPORT_EVERY_S:
                self._report(recent)
                reported = clock.seconds
            # Often at first, when the pictures change fastest.
            gap_s = min(previewed + REPORT_EVERY_S, PREVIEW_EVERY_S)
            if clock.seconds - began - previewed >= gap_s:
                self._preview()
                previewed = clock.seconds - began
            if self._review_due():
                self._review()
        if recent:
            self._report(recent)
        self._review()
        self._state.reviewed_spent = 0  # for the next round
        self._preview()
        return True

    def _train_step(self) -> dict[str, float]:
        clock, recovery, method = self._clock, self._state.recovery, self.method
        # Seeded per step, so that no random state needs saving.
        torch.manual_seed(self._request.seed * 1_000_003 + self.step)
        # More budget goes on from the end of the first, with a schedule of its own.
        moment = self.step, 1 if clock.position.round else clock.spent()
        if method.stages:
            if method.stages.advance(*moment):
                self._enter(method.stages.name)
            moment = method.stages.within(*moment)
        schedule = (clock.steps, clock.spent()) if clock.position.round else moment
        # The floor lets the one step of a job whose preparation took its whole budget count.
        factor = recovery.rate * max(1e-3, method.rate_factor(*schedule))
        for optimiser in method.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * factor
        losses = method.step(*moment)
        clock.position.step += 1
        if cause := recovery.watch(losses):
            self._roll_back(cause)
        elif losses is None:
            self.warn_once("skipped", "A step was skipped because its losses were not finite.")
        return losses or {}

    def _enter(self, stage: str) -> None:
        if not self.method.is_finite():
            self._ensure_finite()  # which goes back into the stage before
            return
        self.method.enter(stage)
        self._state.recovery.level = 0  # The new stage has other losses.
        self._state.recovery.mark(self.method, self.step)
        self._observer.stage(self.step, stage)

    def _roll_back(self, cause: str) -> None:
        message = self._state.recovery.roll_back(self.method, self.step, cause)
        self._observer.warning(self.step, "rollback", message)

    def _ensure_finite(self) -> None:
        if not self.method.is_finite():
            self._roll_back("its weights are not finite")

    def _review_due(self) -> bool:
        steps = self.step - self._state.reviewed_step
        spent = self._clock.spent()
        share = spent - self._state.reviewed_spent
        due = steps >= REVIEW_STEPS[1] or (steps >= REVIEW_STEPS[0] and share >= REVIEW_EVERY_SHARE)
        return due and spent < 1 - REVIEW_EVERY_SHARE / 4  # The round ends with one anyway.

    def _review(self) -> None:
        state, spent, started = self._state, self._clock.spent(), self._clock.seconds
        state.reviewed_step, state.reviewed_spent = self.step, spent
        self._ensure_finite()
        fallen = False
        for name, output in self._outputs.items():
            generator, source = self.method.served(output), output.domain
            if output.use != "translate" or not isinstance(generator, Generator):
                continue
            scores, faults = self._reviewer.review(generator, source)
            if scores:
                best = state.best.setdefault(name, Best())
                weights = snapshots.frozen(generator).state_dict()
                count = len(self._pictures.held_out[source])
                chosen = best.consider(self.step, scores, weights, count)
                self._observer.scores(self.step, name, scores, chosen)
                fallen |= best.far_above(scores)
            for fault in faults if spent >= self.method.warns_from else []:
                self.warn_once(fault, f"{name}: {WARNINGS[fault]}")
        if fallen and spent < 1 and state.recovery.may_roll_back():
            self._roll_back("its held-out scores fell by half")
        elif not (fallen or state.recovery.skipped_in_a_row):
            state.recovery.mark(self.method, self.step)
        self._clock.reserved_s = self._clock.seconds - started

    def warn_once(self, code: str, message: str) -> None:
        if message not in self._state.warned:
            self._state.warned.append(message)
            self._observer.warning(self.step, code, message)

    def _sample_batches(self) -> int:
        """How much data preparation looks at. A short job cannot afford the full amount."""
        budget = self._request.budget
        pictures = min(96, max(12, 2 * (budget.steps or 24 * (budget.minutes or 0))))
        return math.ceil(pictures / self._data.options.batch_size)

    def _resolved(self) -> dict[str, Any]:
        options = self._data.options.model_dump(mode="json")
        return self._request.model_dump(mode="json", exclude_none=True) | {"options": options}

    def _report(self, recent: dict[str, list[float]]) -> None:
        self.losses = {name: round(fmean(values), 5) for name, values in recent.items()}
        recent.clear()
        self._observer.progress(self.step, self._clock.progress(), self.losses)

    def _preview(self) -> None:
        self._ensure_finite()
        output = self._outputs[self._request.name]
        self._observer.preview(
            self.step, self._reviewer.preview(self.method.served(output), output)
        )

    def _snapshot(self, name: str, best: Best | None = None) -> SavedModel:
        request, output = self._request, self._outputs[name]
        network = snapshots.frozen(self.method.served(output))
        if best:
            network.load_state_dict(best.weights)
        examples = partial(self._reviewer.examples, network, output.domain)
        reads = other(output.domain) if output.use == "generate" else output.domain
        card = Card(
            architecture=network.spec,
            source=output.source,
            target=output.target,
            source_bands=self._bands.get(reads) if output.use != "generate" else None,
            target_bands=self._bands.get(other(reads)) if output.use != "predict" else None,
            scale=choose_scale(request, self._data.options, output, examples),
            size=request.size,
            training=Training(
                request=self._resolved(),
                command=training_command(request, self._more),
                steps=self.step,
                best_step=best.step if best else None,
                seconds=round(self._clock.seconds, 1),
                device=self._device.type,
            ),
            scores=best.scores if best else {},
            credits=self._state.credits,
        )
        return SavedModel(card, dump_model(network, card))

    def _checkpoint(self) -> None:
        self._ensure_finite()
        self._observer.checkpoint(self.step, self._snapshot(self._request.name), self.state())
