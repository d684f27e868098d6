"""CyCADA (Hoffman et al., 2018): stages around the translation objective."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from models.evaluation.report import spread
from models.losses.task import Alignment, class_weights, pseudo_labels, task_loss
from models.methods.base import Losses, Method, Setup
from models.methods.optimisers import descend, follow, numbers, trainable
from models.methods.stages import Stages
from models.methods.translation import Translation
from models.networks import build_task_network
from models.networks.base import Network, TaskNetwork, evaluating
from models.networks.batches import run_padded
from models.networks.discriminators import logit_discriminator
from models.networks.photo_tasks import OnBackbone
from models.spec.architecture import DigitTaskSpec, PhotoTaskSpec, SegmenterSpec, TaskSpec
from models.spec.cycada import CycadaOptions
from models.spec.preset import Output
from models.training.augment import disturbed, pasted
from models.training.schedule import rate_factor

BACKBONE_RATE_SHARE = 0.05  # of Adam's rate, which would soon wipe out what a backbone knows
TASK_WARMUP_STEPS = 20
BALANCE_PICTURES, CALIBRATION_PICTURES = 200, 24


class Cycada(Method):
    """After the source stage, `baseline` learns from every labelled batch that `adapted` does,
    untranslated and with the same augmentation. So their scores differ by adaptation alone.
    """

    options: CycadaOptions
    stages: Stages

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        options, self._backbones = self.options, setup.backbones
        self.stages = Stages(("source", "pixel", "task", "feature"), options.stages)
        shares = options.stages
        self.warns_from = (shares["source"] + shares["pixel"] / 2) / sum(shares.values())
        self._task_options = options.model_copy(
            update={
                "batch_size": options.task_batch_size,
                "crop": options.task_crop,
                "decay_share": options.task_decay_share,
                "warmup_steps": TASK_WARMUP_STEPS,
            }
        )
        self._task_data = replace(self.data, options=self._task_options, finder=None)
        self.baseline = self._fresh_network()
        self.adapted, self.pixel_only, self.teacher = (deepcopy(self.baseline) for _ in range(3))
        self.teacher.eval()
        critic = logit_discriminator(len(self.baseline.spec.classes), options.labels == "masks")
        self.alignment = Alignment(critic, options.feature_gate, options.feature_gate_steps)
        self.class_weights = torch.nn.Buffer(torch.ones(len(self.baseline.spec.classes)))
        self.place()
        self.pixels = Translation(setup, self.baseline)
        self.credits = self.pixels.credits
        self._own: dict[torch.nn.Module, torch.optim.Optimizer] = {
            network: self._optimiser(network)
            for network in (self.baseline, self.adapted, self.alignment)
        }
        self.optimisers = [*self.pixels.optimisers, *self._own.values()]
        if isinstance(self.baseline, OnBackbone):
            self.credits.append(f"Task network: {options.task_backbone}, trained on ImageNet.")

    def _fresh_network(self) -> TaskNetwork:
        labels, kind = self.data.pictures.labels, self.options.task_network
        assert labels and kind != "auto"
        names, indices = labels.classes
        spec: TaskSpec = PhotoTaskSpec(classes=names)
        if indices:
            spec = SegmenterSpec(classes=names, indices=indices)
        elif kind != "backbone":
            spec = DigitTaskSpec(
                family=kind, classes=names, in_channels=1 if kind == "lenet" else 3
            )
        network = build_task_network(spec)
        if isinstance(network, OnBackbone):
            stages = len(network.encoder.stages)
            network.encoder = self._backbones.encoder(self.options.task_backbone, stages)
            network.encoder.requires_grad_()
        return network

    def _optimiser(self, network: torch.nn.Module) -> torch.optim.Optimizer:
        rate, weights = self.options.task_learning_rate, trainable([network])
        if self.options.task_optimiser == "sgd":
            return torch.optim.SGD(weights, rate, momentum=0.99, weight_decay=5e-4)
        slow = set(trainable([network.encoder]) if isinstance(network, OnBackbone) else [])
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in weights if weight not in slow]},
            {"params": [w for w in weights if w in slow], "lr": BACKBONE_RATE_SHARE * rate},
        ]
        return torch.optim.Adam(groups, rate, fused=True)

    def prepare(self, batches: int) -> None:
        self.pixels.prepare(batches)
        self._calibrate(self.baseline)
        if self.options.task_balance:
            pictures = self.data.pictures
            truths = map(pictures.truth, spread(pictures.training[self.source], BALANCE_PICTURES))
            labels = torch.cat([torch.tensor(truth).flatten()[::7] for truth in truths])
            self.class_weights.copy_(
                class_weights(labels, len(self.class_weights), self.options.task_balance)
            )

    def _calibrate(self, network: TaskNetwork) -> None:
        if isinstance(network, OnBackbone):
            steps = range(math.ceil(CALIBRATION_PICTURES / self.options.task_batch_size))
            pictures = torch.cat([self._task_data.draw(self.source, n).pictures for n in steps])
            network.encoder.calibrate(pictures)

    def enter(self, stage: str) -> None:
        if stage == "task":
            start = self.baseline
            if self.options.task_restart:
                start = self._fresh_network().to(self.data.device)
                self._calibrate(start)
            learners = [self.adapted, self.baseline] if self.options.source_only else [self.adapted]
            for network in learners:
                network.load_state_dict(start.state_dict())
                self._own[network].state.clear()
        elif stage == "feature":
            for network in (self.pixel_only, self.teacher):
                network.load_state_dict(self.adapted.state_dict())

    def rate_factor(self, step: int, spent: float) -> float:
        options, stage = self.options, self.stages.name
        if stage == "pixel":
            return super().rate_factor(step, spent)
        rate = options.feature_learning_rate if stage == "feature" else options.task_learning_rate
        return rate_factor(self._task_options, step, spent) * rate / options.task_learning_rate

    def step(self, number: int, spent: float) -> Losses:
        stage = self.stages.name
        if stage == "pixel":
            with evaluating(self.baseline):
                return self.pixels.step(number, spent)
        # Later stages go on to new batches.
        draw = number + int(self.stages.first_step)
        pictures, _, labels = self._task_data.draw(self.source, draw)
        assert labels is not None
        losses: dict[str, Tensor] = {}
        totals: dict[torch.nn.Module, Tensor] = {}
        with self.autocast():
            if stage == "task":
                losses["task"] = self._loss(self.adapted, self._translated(pictures), labels)
                totals[self.adapted] = losses["task"]
            elif stage == "feature":
                target = self._task_data.draw(self.target, draw).pictures
                losses, totals = self._feature_losses(self._translated(pictures), labels, target)
            if stage == "source" or (self.options.source_only and "task" in losses):
                losses["source"] = self._loss(self.baseline, pictures, labels)
                totals[self.baseline] = losses["source"]
        if not descend({self._own[network]: total for network, total in totals.items()}):
            return None
        if stage == "feature" and self.options.feature_pseudo_labels:
            follow(self.teacher, self.adapted, self.options.feature_average, number)
        return numbers(losses)

    def _disturbed(self, pictures: Tensor) -> Tensor:
        return disturbed(pictures, self.options.task_warp, self.options.task_jitter)

    def _loss(self, network: TaskNetwork, pictures: Tensor, labels: Tensor) -> Tensor:
        return task_loss(network(self._disturbed(pictures)), labels, self.class_weights)

    @torch.no_grad()
    def _translated(self, pictures: Tensor) -> Tensor:
        generator = self.pixels.averages[self.source]
        if self.options.noise or self.options.dropout:  # Their variety helps the task network.
            return run_padded(generator, pictures).float()
        with evaluating(generator):
            return run_padded(generator, pictures).float()

    def _feature_losses(
        self, source: Tensor, labels: Tensor, target: Tensor
    ) -> tuple[dict[str, Tensor], dict[torch.nn.Module, Tensor]]:
        """Those to report, and the total for each network that learns."""
        options, losses = self.options, {}
        if options.feature_pseudo_labels:
            with torch.no_grad():
                guesses = pseudo_labels(self.teacher(target), options.feature_confidence)
            if options.labels == "masks":
                target, guesses = pasted(source, labels, target, guesses)
        source, target = self._disturbed(source), self._disturbed(target)
        if options.feature_task:
            on_source, on_target = self.adapted(torch.cat([source, target])).chunk(2)
            losses["task"] = task_loss(on_source, labels, self.class_weights)
        else:  # With no task loss to anchor it, the source's logits come from a fixed copy.
            with torch.no_grad():
                on_source = self.pixel_only(source)
            on_target = self.adapted(target)
        if options.feature_pseudo_labels:
            # Unweighted, or each wrong guess of a rare class would breed more.
            losses["pseudo_labels"] = task_loss(on_target, guesses)
        judged = self.alignment.critic_loss(on_source, on_target)
        if self.alignment.is_open:
            losses["alignment"] = self.alignment.network_loss(on_target)
        totals: dict[torch.nn.Module, Tensor] = {self.alignment: judged}
        if losses:
            weighted = [getattr(options, f"feature_{name}") * x for name, x in losses.items()]
            totals[self.adapted] = torch.stack(weighted).sum()
        return losses | {"alignment_critic": judged}, totals

    def served(self, output: Output) -> Network:
        if output.use == "translate":
            return self.pixels.served(output)
        return self.adapted if self.stages.reached("task") else self.baseline

    def compared(self) -> dict[str, TaskNetwork]:
        networks = {"source_only": self.baseline}
        if self.stages.reached("feature"):
            return networks | {"pixel_only": self.pixel_only, "pixel_feature": self.adapted}
        return networks | ({"pixel_only": self.adapted} if self.stages.reached("task") else {})
