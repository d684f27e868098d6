"""The step shared by every translation method: generators and critics, from one pass."""

from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy

import torch
from torch import Tensor, nn

from models.losses.passes import Passes
from models.losses.term import CriticTerm
from models.methods.base import Method
from models.methods.objective import build_terms
from models.networks import build_generator
from models.networks.base import Convolution, Generator
from models.networks.painter import Painter
from models.spec.architecture import PainterSpec, ResNetSpec
from models.spec.base import Domain
from models.spec.options import TranslationOptions
from models.spec.requests import TrainRequest, other
from models.training.backbones import ENCODER_CREDIT, calibrate, pretrained_encoder
from models.training.data import Batch, TrainingData
from models.training.precision import autocast


class Translation(Method):
    def __init__(self, request: TrainRequest, init: Generator | None, device: torch.device) -> None:
        super().__init__()
        self.options = options = request.resolved_options()
        self.device = device
        sources = list(request.outputs().values())
        self.generators = {source: _new_generator(request) for source in sources}
        self.terms = [term for source in sources for term in build_terms(options, source)]
        self.trained = nn.ModuleList([*self.generators.values(), *(t.term for t in self.terms)])
        _initialise(self.trained, options)

        self.encoder, self.credits = None, []
        self.continued = sources[0] if isinstance(init, Painter) else None
        if request.recipe == "fast" or any(t.term.needs_encoder for t in self.terms):
            self.encoder = init.encoder if isinstance(init, Painter) else pretrained_encoder()
        if request.recipe == "fast":
            self.credits = [ENCODER_CREDIT]
        if init:
            self.trained[0] = self.generators[sources[0]] = init.train()
        self.averages = deepcopy(self.generators) if options.average else self.generators
        self.kept = nn.ModuleList(self.averages.values() if options.average else [])
        for generator in (*self.generators.values(), *self.averages.values()):
            if isinstance(generator, Painter):
                assert self.encoder
                generator.encoder = self.encoder
        self.to(device)
        nn.utils.convert_conv2d_weight_memory_format(self, torch.channels_last)

        self.critics = [(name, t) for name, _, t in self.terms if isinstance(t, CriticTerm)]
        self.generator_weights = _trainable(self.generators.values())
        self.average_weights = _trainable(self.averages.values())
        self.critic_weights = _trainable(term for _, term in self.critics)
        self.optimisers = [
            torch.optim.Adam(weights, rate, betas, fused=True)
            for weights, rate, betas in (
                (self.generator_weights, options.learning_rate, options.betas),
                (
                    self.critic_weights,
                    options.discriminator_learning_rate,
                    options.discriminator_betas,
                ),
            )
            if weights
        ]

    @torch.no_grad()
    def prepare(self, data: TrainingData, batches: int) -> None:
        if not self.encoder:
            return
        samples = [data.batch(step) for step in range(batches)]
        # A painter given as `init` is used to its encoder's standardisation as it is.
        if not self.continued:
            calibrate(self.encoder, torch.cat([x for s in samples for x in s.pictures.values()]))
        for source, generator in self.generators.items():
            if isinstance(generator, Painter) and source != self.continued:
                masked = torch.cat([sample.regions[source] for sample in samples]).mean()
                own, wanted = _mean_colour(samples, source), _mean_colour(samples, other(source))
                generator.start_near(own, wanted, masked)
        passes = [self._passes(batch) for batch in samples]
        for _, _, term in self.terms:
            term.prepare(passes)

    def step(self, batch: Batch, number: int) -> dict[str, float]:
        losses: dict[str, float] = defaultdict(float)
        for optimiser in self.optimisers:
            optimiser.zero_grad()
        for part, share in batch.parts(self.options.micro_batch):
            for name, loss in self._add_gradients(self._passes(part), share):
                losses[name] += share * loss.item()
        for optimiser in self.optimisers:
            if self.options.clip_norm:
                weights = optimiser.param_groups[0]["params"]
                nn.utils.clip_grad_norm_(weights, self.options.clip_norm, foreach=True)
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
        return Passes(batch.pictures, batch.regions, self.generators, self.encoder)

    def _add_gradients(self, passes: Passes, share: float) -> list[tuple[str, Tensor]]:
        """Critics judge the very fakes that the generators are scored on."""
        with autocast(self.device, self.options.precision == "auto"):
            losses = [(name, term.generator_loss(passes)) for name, _, term in self.terms]
            judged = [(f"{name}_critic", term.critic_loss(passes)) for name, term in self.critics]
        weighted = [term.weight * loss for term, (_, loss) in zip(self.terms, losses, strict=True)]
        # Naming the inputs keeps each loss from reaching the other side's networks.
        for parts, weights in (
            (weighted, self.generator_weights),
            ([loss for _, loss in judged], self.critic_weights),
        ):
            if parts:
                torch.autograd.backward(share * torch.stack(parts).sum(), inputs=weights)
        return [(name, loss.detach()) for name, loss in losses + judged]


def _mean_colour(samples: list[Batch], domain: Domain) -> Tensor:
    pictures = torch.cat([sample.pictures[domain] for sample in samples])
    regions = torch.cat([sample.regions[domain] for sample in samples])
    return (pictures * regions).mean((0, 2, 3)) / regions.mean().clamp(min=1e-3)


def _new_generator(request: TrainRequest) -> Generator:
    if request.recipe == "fast":
        return build_generator(PainterSpec())
    options = request.resolved_options()
    width = options.width
    blocks = [4 * width] * options.blocks
    return build_generator(
        ResNetSpec(stem=width, down=(2 * width, 4 * width), blocks=blocks, up=(2 * width, width))
    )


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


def _trainable(networks: Iterable[nn.Module]) -> list[Tensor]:
    return [
        weight for network in networks for weight in network.parameters() if weight.requires_grad
    ]
