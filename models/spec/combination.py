"""Which translation options cannot work together."""

from collections.abc import Iterator

from models.spec.options import TERMS, Options, TranslationOptions
from models.spec.preset import Change

_TEACHING_TERMS = (
    "adversarial", "feature_adversarial", "statistics", "joint", "cycle", "paired",
    "paired_features",
)  # fmt: skip
_PAINTER_OPTIONS = ("mask", "self_training", "muon_rate", "encoder_learning_rate", "detail")
_MULTIPLES = {"painter": 16, "disco": 16}


def window_conflicts(options: Options) -> Iterator[Change]:
    if options.turn and len(set(options.window)) > 1:
        yield Change("options.turn needs a square crop", {"turn": False})


def conflicts(options: TranslationOptions, has_task: bool = False) -> Iterator[Change]:
    yield from window_conflicts(options)
    yield from _term_conflicts(options, has_task)
    yield from _network_conflicts(options)
    yield from _channel_conflicts(options)


def _term_conflicts(options: TranslationOptions, has_task: bool) -> Iterator[Change]:
    for name in ("feature_matching", "deshuffle", "conditional"):
        if getattr(options, name) and not options.adversarial:
            problem = f"options.{name} needs the pixel discriminator of options.adversarial"
            yield Change(problem, {"adversarial": 0.1})
    if not any(getattr(options, name) for name in _TEACHING_TERMS):
        terms = ", ".join(_TEACHING_TERMS)
        yield Change(f"Nothing would be learned. Give one of {terms} a weight above 0", {})
    if options.semantic and not has_task:
        problem = "options.semantic needs a task network. Choose cycada, which takes every term"
        yield Change(problem, {})
    if unknown := options.early_factors.keys() - set(TERMS):
        yield Change(f"options.early_factors names '{min(unknown)}', which is not a term", {})
    if "rot" in options.transforms and len(set(options.window)) > 1:
        yield Change("The rot transform needs a square crop", {"transform": "vf"})
    if options.separate and not options.transforms:
        yield Change("options.separate needs a geometry term", {"separate": False})
    if options.distance and options.batch_size < 2:
        yield Change("options.distance needs a batch_size of 2 or more", {"batch_size": 2})
    if options.distance and options.micro_batch == 1:
        yield Change("options.distance needs a micro_batch of 2 or more", {"micro_batch": 2})


def _network_conflicts(options: TranslationOptions) -> Iterator[Change]:
    for name in _PAINTER_OPTIONS if options.generator != "painter" else ():
        if getattr(options, name):
            yield Change(f"options.{name} needs the fast recipe's generator", {name: 0})
    if options.dropout and options.generator in ("painter", "disco", "digit"):
        yield Change(f"The {options.generator} generator has no dropout", {"dropout": False})
    if options.noise and options.generator != "digit":
        yield Change("options.noise needs the digit generator", {"noise": 0})
    if options.gan_loss == "wgan-gp" and options.discriminator_norm == "batch":
        problem = "The penalty of wgan-gp is per picture, which a batch norm would undo"
        yield Change(problem, {"discriminator_norm": "affine"})
    multiple, smallest = _MULTIPLES.get(options.generator, 4), 32
    if options.discriminator in ("patch", "antialiased"):
        smallest = max(smallest, 4 * 2**options.discriminator_layers)
    if any(side % multiple or side < smallest for side in options.window):
        problem = f"options.crop must be a multiple of {multiple}, and at least {smallest}"
        crop = max(smallest, min(options.window) // multiple * multiple)
        yield Change(f"{problem} for these networks", {"crop": crop})


def _channel_conflicts(options: TranslationOptions) -> Iterator[Change]:
    if options.channels[0] != options.channels[1]:
        for name in ("identity", "contrastive", "contrastive_identity"):
            if getattr(options, name):
                yield Change(f"options.{name} needs equal channels in A and B", {name: 0})
