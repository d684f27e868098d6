"""The step shared by every translation method: generators and critics, from one pass."""

import math
from collections import defaultdict
from copy import deepcopy

import torch
from torch import Tensor, nn

from models.losses.passes import Networks, Passes
from models.losses.term import CriticTerm
from models.methods.base import Method
from models.methods.objective import Weighted, build_terms
from models.methods.optimisers import build_optimisers, trainable
from models.networks import build_generator
from models.networks.backbones import Backbones
from models.networks.base import Convolution, Generator
from models.networks.encoder import Encoder
from models.networks.painter import STAGES, Painter
from models.networks.precision import autocast, fast_dtype
from models.spec.base import Domain
from models.spec.options import TranslationOptions
from models.spec.requests import other
from models.training.data import Batch, TrainingData
from models.training.palette import find_palette
from models.training.plan import SAMPLE_PICTURES, Plan

PALETTE_FITS_LEVELS = 4


class Translation(Method):
    def __init__(
        self, plan: Plan, init: Generator | None, backbones: Backbones, device: torch.device
    ) -> None:
        super().__init__()
        self.options = options = plan.options
        self.dtype = fast_dtype(device, options.precision == "auto")
        self.generators = {s: build_generator(spec) for s, spec in plan.generators.items()}
        self.terms = [
            t for s, g in self.generators.items() for t in build_terms(options, s, g.spec)
        ]
        self.trained = nn.ModuleList([*self.generators.values(), *(t.term for t in self.terms)])
        _initialise(self.trained, options)

        self.credits, self.continued = [], None
        if init:
            self.continued = next(iter(self.generators))
            init.eval()  # so that any stored statistics stay
            self.trained[0] = self.generators[self.continued] = init
        for source, generator in self.generators.items():
            if isinstance(generator, Painter):
                if source != self.continued:
                    generator.encoder = backbones.encoder(options.backbones[0], STAGES)
                    self.credits = [f"Encoder: {options.backbones[0]}, trained on ImageNet."]
                generator.encoder.requires_grad_(options.encoder_learning_rate > 0)
        self.averages = deepcopy(self.generators) if options.average else self.generators
        self.kept = nn.ModuleList(self.averages.values() if options.average else [])

        judged = {term.source for _, _, term in self.terms if term.judge is not None}
        self.judges = {
            source: [self._judge(backbones, name).to(device) for name in options.backbones]
            for source in sorted(judged)
        }
        # A judge's weights never change, so only its calibration joins the state.
        self.calibrations = nn.ModuleList(
            part for own in self.judges.values() for j in own for part in (j.colours, j.outputs)
        )
        self.to(device)
        nn.utils.convert_conv2d_weight_memory_format(self, torch.channels_last)

        critics = [term for _, _, term in self.terms if isinstance(term, CriticTerm)]
        self.generator_weights = trainable(self.generators.values())
        self.average_weights = trainable(self.averages.values())
        self.critic_weights = trainable(critics)
        self.optimisers = build_optimisers(list(self.generators.values()), critics, options)

    def _judge(self, backbones: Backbones, name: str) -> Encoder:
        judge = backbones.encoder(name, self.options.judge_stages)
        for part in (judge.stem, judge.stages):  # Once, where autocast would on every pass.
            part.to(self.dtype).to(memory_format=torch.channels_last)
        return judge

    @torch.no_grad()
    def prepare(self, data: TrainingData, batches: int) -> None:
        samples = [data.batch(step) for step in range(batches)]
        with autocast(self.dtype):
            for source, judges in self.judges.items():
                for judge in judges:
                    self._calibrate(judge, samples, other(source))
            for source, generator in self.generators.items():
                if isinstance(generator, Painter):
                    # One given as `init` is used to its encoder's standardisation as it is.
                    if source != self.continued:
                        self._calibrate(generator.encoder, samples, source)
                    _start(generator, data, samples, source, source == self.continued)
                    self.averages[source].load_state_dict(generator.state_dict())
            passes = [self._passes(batch) for batch in samples]
            for _, _, term in self.terms:
                term.prepare(passes)

    def _calibrate(self, encoder: Encoder, samples: list[Batch], domain: Domain) -> None:
        """`domain` is the one that it mostly sees."""
        if self.options.changes == "redrawn":
            pictures = torch.cat([sample.pictures[domain] for sample in samples])
            encoder.stretch_colours(pictures)
        else:
            pictures = torch.cat([x for sample in samples[::2] for x in sample.pictures.values()])
        encoder.calibrate(pictures)

    def step(self, batch: Batch, number: int, spent: float) -> dict[str, float] | None:
        losses: dict[str, float] = defaultdict(float)
        for weight in (*self.generator_weights, *self.critic_weights):
            weight.grad = None
        turn = number % len(self.options.backbones)
        terms = [
            Weighted(name, weight * term.strength(spent), term)
            for name, weight, term in self.terms
            if term.strength(spent) and term.judge in (None, turn)
        ]
        for part, share in batch.parts(self.options.micro_batch):
            for name, loss in self._add_gradients(terms, self._passes(part), share):
                losses[name] += share * loss.item()
        norms = [
            nn.utils.clip_grad_norm_(weights, self.options.clip_norm or math.inf, foreach=True)
            for weights in (self.generator_weights, self.critic_weights)
        ]
        if not all(map(math.isfinite, [*losses.values(), *map(float, norms)])):
            return None
        for optimiser in self.optimisers:
            optimiser.step()

        if self.options.average:
            # Early on, a long memory would mostly remember the untrained weights.
            decay = min(self.options.average, (1 + number) / (10 + number))
            with torch.no_grad():
                for kept, new in zip(self.average_weights, self.generator_weights, strict=True):
                    kept.lerp_(new, 1 - decay)
        return dict(losses)

    def served(self, source: Domain) -> Generator:
        return self.averages[source]

    def _passes(self, batch: Batch) -> Passes:
        networks = Networks(self.generators, self.averages, self.judges)
        return Passes(batch.pictures, batch.regions, networks, self.options.detail)

    def _add_gradients(
        self, terms: list[Weighted], passes: Passes, share: float
    ) -> list[tuple[str, Tensor]]:
        """Critics judge the very fakes that the generators are scored on."""
        with autocast(self.dtype), nn.utils.parametrize.cached():
            losses = [(name, term.generator_loss(passes)) for name, _, term in terms]
            judged = [
                (f"{name}_critic", term.critic_loss(passes))
                for name, _, term in terms
                if isinstance(term, CriticTerm)
            ]
        weighted = [weight * loss for (_, weight, _), (_, loss) in zip(terms, losses, strict=True)]
        # Naming the inputs keeps each loss from reaching the other side's networks.
        for parts, weights in (
            (weighted, self.generator_weights),
            ([loss for _, loss in judged], self.critic_weights),
        ):
            if parts:
                torch.autograd.backward(share * torch.stack(parts).sum(), inputs=weights)
        return [(name, loss.detach()) for name, loss in losses + judged]


def _start(
    painter: Painter, data: TrainingData, samples: list[Batch], source: Domain, continued: bool
) -> None:
    if len(painter.palette):
        pictures = data.pictures.sample(other(source), 2 * SAMPLE_PICTURES)
        colours, shares, _ = find_palette(pictures, len(painter.palette))
        off = torch.cdist(colours, (painter.palette.cpu() + 1) * 127.5).amin(1)
        # A model that goes on to drawings in other colours cannot keep its palette.
        if not continued or (off * shares).sum() > PALETTE_FITS_LEVELS:
            painter.start_with(colours / 127.5 - 1, shares)
    elif not continued:
        masked = torch.cat([sample.regions[source] for sample in samples]).mean()
        own, wanted = _mean_colour(samples, source), _mean_colour(samples, other(source))
        painter.start_near(own, wanted, masked)


def _mean_colour(samples: list[Batch], domain: Domain) -> Tensor:
    pictures = torch.cat([sample.pictures[domain] for sample in samples])
    regions = torch.cat([sample.regions[domain] for sample in samples])
    return (pictures * regions).mean((0, 2, 3)) / regions.mean().clamp(min=1e-3)


def _initialise(networks: nn.Module, options: TranslationOptions) -> None:
    if options.init_weights == "default":
        return
    for conv in networks.modules():
        if isinstance(conv, Convolution) and conv.bias is not None:
            nn.init.zeros_(conv.bias)
            if options.init_weights == "normal":
                nn.init.normal_(conv.weight, std=0.02)
            else:
                nn.init.xavier_normal_(conv.weight, gain=0.02)
