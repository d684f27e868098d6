"""The step shared by every translation method: generators and critics, from one pass."""

import math
from collections import defaultdict
from copy import deepcopy
from typing import Literal

import torch
from torch import Tensor, nn

from models.losses.gan import CriticTerm
from models.losses.passes import Networks, Passes
from models.methods import painters
from models.methods.base import Losses, Method, Setup
from models.methods.objective import Weighted, build_terms
from models.methods.optimisers import (
    finite_gradients,
    follow,
    generator_optimisers,
    optimiser_for,
    trainable,
)
from models.networks import build_generator
from models.networks.backbones import Backbones
from models.networks.base import Generator, TaskNetwork
from models.networks.encoder import Encoder
from models.networks.layers import initialise
from models.networks.painter import STAGES, Painter
from models.spec.base import other
from models.spec.options import TranslationOptions
from models.spec.preset import Output
from models.training.compiling import compile_networks
from models.training.data import Batch

EARLY_SHARE = 0.2
Side = Literal["critics", "generators"]


class Translation(Method):
    options: TranslationOptions

    def __init__(self, setup: Setup, task: TaskNetwork | None = None) -> None:
        """`task` is the network of a semantic term, which someone else trains."""
        super().__init__(setup)
        options, backbones = self.options, setup.backbones
        self.generators = {s: build_generator(spec) for s, spec in setup.plan.generators.items()}
        separate = {
            s: build_generator(g.spec) for s, g in self.generators.items() if options.separate
        }
        self.terms = [
            weighted
            for source, generator in self.generators.items()
            for weighted in build_terms(options, source, generator, source == self.source)
        ]
        terms = [term for _, _, term in self.terms]
        self.trained = nn.ModuleList([*self.generators.values(), *separate.values(), *terms])
        initialise(self.trained, options.init_weights)

        self.continued = self.source if setup.init else None
        if setup.init:
            setup.init.eval()  # so that any stored statistics stay
            self.trained[0] = self.generators[self.source] = setup.init
        for source, generator in (*self.generators.items(), *separate.items()):
            if isinstance(generator, Painter):
                if source != self.continued:
                    generator.encoder = backbones.encoder(options.backbones[0], STAGES)
                    self.credits = [f"Encoder: {options.backbones[0]}, trained on ImageNet."]
                generator.encoder.requires_grad_(options.encoder_learning_rate > 0)
        self.averages = deepcopy(self.generators) if options.average else self.generators
        self.kept = nn.ModuleList(self.averages.values() if options.average else [])

        judged = sorted({term.source for term in terms if term.judge is not None})
        judges = {s: [self._judge(backbones, name) for name in options.backbones] for s in judged}
        # A judge's weights never change, so only its calibration joins the state.
        self.calibrations = nn.ModuleList(
            part for own in judges.values() for j in own for part in (j.colours, j.outputs)
        )
        self.networks = Networks(self.generators, self.averages, judges, separate, task)
        self.place()
        if self.fast_gpu:
            # A gradient penalty differentiates twice, which compiled code cannot.
            compile_networks(self.trained, options.gan_loss != "wgan-gp", mode="reduce-overhead")

        self.critics = [term for term in terms if isinstance(term, CriticTerm)]
        taught = [network for network in self.trained if not isinstance(network, CriticTerm)]
        self.weights = {"generators": trainable(taught), "critics": trainable(self.critics)}
        self.updates = {
            "generators": generator_optimisers(taught, options, self.dtype),
            "critics": [],
        }
        if self.critics:
            self.updates["critics"] = [optimiser_for(self.weights["critics"], options, critic=True)]
        self.optimisers = [*self.updates["generators"], *self.updates["critics"]]

    def _judge(self, backbones: Backbones, name: str) -> Encoder:
        judge = backbones.encoder(name, self.options.judge_stages)
        for part in (judge.stem, judge.stages):  # Once, where autocast would on every pass.
            part.to(self.dtype).to(memory_format=torch.channels_last)
        return judge.to(self.data.device)

    @torch.no_grad()
    def prepare(self, batches: int) -> None:
        samples = [self.data.batch(step) for step in range(batches)]
        redrawn = self.options.changes == "redrawn"
        with self.autocast():
            for source, judges in self.networks.judges.items():
                for judge in judges:
                    painters.calibrate(judge, samples, other(source), redrawn)
            for source, generator in self.generators.items():
                continued = source == self.continued
                if isinstance(generator, Painter):
                    # One given as `init` is used to its encoder's standardisation as it is.
                    if not continued:
                        painters.calibrate(generator.encoder, samples, source, redrawn)
                    painters.start(generator, self.data.pictures, samples, source, continued)
                    self.averages[source].load_state_dict(generator.state_dict())
                if self.options.separate and (continued or isinstance(generator, Painter)):
                    self.networks.separate[source].load_state_dict(generator.state_dict())
            passes = [self._passes(batch) for batch in samples]
            for _, _, term in self.terms:
                term.prepare(passes)

    def step(self, number: int, spent: float) -> Losses:
        options, losses = self.options, defaultdict[str, float](float)
        if self.fast_gpu:  # Until here, CUDA graphs must keep their outputs.
            torch.compiler.cudagraph_mark_step_begin()
        batch = self.data.batch(number, options.finish_whole and spent > 1 - options.decay_share)
        parts, terms = list(batch.parts(options.micro_batch)), self._active(number, spent)
        # Sides that learn one after the other share their passes, where memory allows.
        shared = self._passes(batch) if len(parts) == 1 else None
        for sides in self._turns(number):
            for weight in (weight for side in sides for weight in self.weights[side]):
                weight.grad = None
            for part, share in parts:
                passes = shared or self._passes(part)
                for name, loss in self._add_gradients(sides, terms, passes, share):
                    losses[name] += share * loss.item()
            sound = [finite_gradients(self.weights[side], options.clip_norm) for side in sides]
            if not all([*sound, *map(math.isfinite, losses.values())]):
                return None
            for side in sides:
                self._update(side, number)
        return dict(losses)

    def served(self, output: Output) -> Generator:
        return self.averages[output.domain]

    def _active(self, number: int, spent: float) -> list[Weighted]:
        """The terms of this step, with their weights at this time."""
        options, transforms = self.options, self.options.transforms
        if transforms and options.transform == "mix":
            transforms = [transforms[int(torch.randint(2, ()))]]
        early = number < options.early_steps and spent < EARLY_SHARE
        factors = options.early_factors if early else {}
        return [
            Weighted(name, weight * term.strength(spent) * factors.get(name, 1), term)
            for name, weight, term in self.terms
            if term.strength(spent)
            and term.judge in (None, number % len(options.backbones))
            and term.transform in (None, *transforms)
        ]

    def _turns(self, number: int) -> list[list[Side]]:
        """Who learns in this step, in order. Those in one list do so at once."""
        order, sides = self.options.order, list[Side]()
        if self.critics and (order != "alternate" or number % 3 == 0):
            sides.append("critics")
        if number % self.options.generator_every == 0 and not (order == "alternate" and sides):
            sides.append("generators")
        return [sides] if order == "together" else [[side] for side in sides]

    def _update(self, side: Side, number: int) -> None:
        for optimiser in self.updates[side]:
            optimiser.step()
        for critic in self.critics if side == "critics" else ():
            critic.gan.constrain(critic)
        for source in self.generators if side == "generators" and self.options.average else ():
            follow(self.averages[source], self.generators[source], self.options.average, number)

    def _passes(self, batch: Batch) -> Passes:
        detail = self.options.detail
        return Passes(batch.pictures, batch.regions, self.networks, detail, batch.labels)

    def _add_gradients(
        self, sides: list[Side], terms: list[Weighted], passes: Passes, share: float
    ) -> list[tuple[str, Tensor]]:
        """Critics judge the very fakes that the generators are scored on."""
        losses: dict[Side, list[tuple[str, float, Tensor]]] = defaultdict(list)
        with self.autocast(), nn.utils.parametrize.cached():
            for name, weight, term in terms:
                if "generators" in sides:
                    losses["generators"].append((name, weight, term.generator_loss(passes)))
                if "critics" in sides and isinstance(term, CriticTerm):
                    losses["critics"].append((f"{name}_critic", 1, term.critic_loss(passes)))
        for side, own in losses.items():
            total = torch.stack([weight * loss for _, weight, loss in own]).sum()
            # Naming the inputs keeps each loss from reaching the other side's networks.
            (share * total).backward(inputs=self.weights[side])
        return [(name, loss.detach()) for own in losses.values() for name, _, loss in own]
