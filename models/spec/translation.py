"""The translation methods: presets of the one objective, and their published variants."""

from collections.abc import Callable
from dataclasses import replace

from models.spec.base import Domain, other
from models.spec.combination import conflicts
from models.spec.fast import fast
from models.spec.options import TERMS, TranslationOptions
from models.spec.preset import MethodEntry, Output, Preset, Task, fixed

Recipe = Callable[[Task], Preset]


def _fast(**terms: object) -> Recipe:
    return lambda task: fast(task) | terms


def _pix2pix_fast(task: Task) -> Preset:
    return fast(replace(task, given={**task.given, "paired": 1}))


def paper(task: Task, multiple: int = 4) -> Preset:
    """CycleGAN's networks and schedule, which most later methods kept."""
    return {
        "crop": max(32, task.size // multiple * multiple),
        "blocks": 9 if task.size >= 256 else 6,
        "zoom": 286 / 256,
    }


def _cyclegan(task: Task) -> Preset:
    return paper(task) | {"cycle": 10, "identity": 5}


def _gcgan(task: Task) -> Preset:
    return paper(task) | {
        "geometry": 20,
        "identity": 5,
        "zoom": 288 / 256,
        "batch_size": 8,
        "micro_batch": 1,
        "dropout": True,
        "init_weights": "xavier",
    }


def _pix2pix(task: Task) -> Preset:
    return paper(task) | {
        "paired": 100,
        "conditional": True,
        "gan_loss": "vanilla",
        "generator": "unet",
        "dropout": True,
        "discriminator_norm": "batch",
        "replay": 0,
        "order": "critics-first",
    }


def _discogan(task: Task) -> Preset:
    # (1 - p)(0.1 A + 0.9 FM) + p cycle, with p = 0.01 and later 0.5. The paper's pixels span
    # half our range, so its squared error is a quarter of ours.
    return paper(task, 16) | {
        "adversarial": 0.05,
        "feature_matching": 0.45,
        "cycle": 0.125,
        "early_factors": {"adversarial": 1.98, "feature_matching": 1.98, "cycle": 0.02},
        "cycle_error": "squared",
        "gan_loss": "vanilla",
        "generator": "disco",
        "discriminator": "disco",
        "discriminator_norm": "batch",
        "replay": 0,
        "init_weights": "default",
        "batch_size": 64,
        "zoom": 1,
        "flip": False,
        "weight_decay": 1e-5,
        "decay_share": 0,
        "order": "alternate",
    }


def _dualgan(task: Task) -> Preset:
    return paper(task) | {
        "cycle": 500,
        "gan_loss": "wgan-gp",
        "generator": "dual",
        "discriminator": "dual",
        "discriminator_norm": "affine",
        "discriminator_weight": 1,
        "replay": 0,
        "zoom": 1,
        "optimiser": "rmsprop",
        "learning_rate": 5e-5,
        "discriminator_learning_rate": 5e-5,
        "decay_share": 0,
        "order": "critics-first",
    }


def _dualgan_first(preset: Preset) -> Preset:
    changes = {"gan_loss": "wgan", "cycle": 0.4 * preset["cycle"], "generator_every": 3}
    if preset["generator"] == "dual":
        changes |= {"discriminator": "dual-patch", "dropout": True}
    return changes


def _distancegan(task: Task) -> Preset:
    return paper(task) | {"distance": 1, "batch_size": 2}


def _cut(task: Task) -> Preset:
    return paper(task) | {
        "contrastive": 0.5,
        "contrastive_identity": 0.5,
        "generator": "antialiased",
        "discriminator": "antialiased",
        "replay": 0,
        "init_weights": "xavier",
        "finish_whole": True,
        "order": "critics-first",
    }


def _fastcut(preset: Preset) -> Preset:
    changes = {"contrastive_identity": 0, "contrastive_mirror": True}
    if preset["generator"] == "painter":
        return changes | {"contrastive": 2 * preset["contrastive"]}
    return changes | {"contrastive": 10, "decay_share": 0.25}


def _by_recipe(term: str, fast: float, paper: float) -> Callable[[Preset], Preset]:
    return lambda preset: {term: fast if preset["generator"] == "painter" else paper}


def _cycle_alone(preset: Preset) -> Preset:
    return dict.fromkeys(set(TERMS) - {"cycle", "mask"}, 0)


def digit_networks(preset: Preset) -> Preset:
    """As GcGAN and DistanceGAN train on digits."""
    return {
        "generator": "digit",
        "discriminator": "digit",
        "discriminator_norm": "batch",
        "discriminator_weight": 1,
        "replay": 0,
        "init_weights": "default",
        "identity": 0,
        "cycle_error": "squared",
        "batch_size": 64,
        "micro_batch": None,
        "dropout": False,
        "zoom": 1,
        "flip": False,
        "decay_share": 0,
    } | ({"geometry": 2} if preset["geometry"] else {"distance": 0.1, "batch_size": 16})


def outputs(options: TranslationOptions, source: Domain) -> dict[str, Output]:
    made = {"": Output("translate", source)}
    return made | ({"-reverse": Output("translate", other(source))} if options.two_way else {})


def _entry(
    summary: str, fast: Recipe, paper: Recipe | None = None, **variants: Callable[[Preset], Preset]
) -> MethodEntry:
    return MethodEntry(
        summary,
        {"fast": fast, "paper": paper} if paper else {"fast": fast},
        TranslationOptions,
        "models.methods.translation:Translation",
        outputs,
        conflicts,
        {name.replace("_", "-"): variant for name, variant in variants.items()},
        {"digits": 32} | ({"paper": 64} if paper is _discogan else {}),
    )


METHODS = {
    "auto": _entry("Finds what differs between the domains and repaints only that.", fast),
    "cyclegan": _entry(
        "Two generators that undo each other (Zhu et al., 2017).",
        _fast(cycle=2),
        _cyclegan,
        identity=lambda preset: {"identity": preset["cycle"] / 2},
        no_identity=fixed(identity=0),
        forward_only=fixed(cycles="forward", identity=0),
        backward_only=fixed(cycles="backward", identity=0),
        gan_alone=fixed(cycle=0, identity=0),
        cycle_alone=_cycle_alone,
        two_cycle=lambda preset: {"two_cycle": preset["cycle"] / 2},
    ),
    "gcgan": _entry(
        "One generator that commutes with a rotation or flip (Fu et al., 2019).",
        _fast(geometry=2),
        _gcgan,
        rot=fixed(transform="rot"),
        vf=fixed(transform="vf"),
        mix=fixed(transform="mix"),
        mix_comb=fixed(transform="mix-comb"),
        separate=fixed(separate=True),
        plus_cycle=_by_recipe("cycle", 2, 10),
        plus_distance=_by_recipe("distance", 0.3, 1),
        no_geometry=fixed(geometry=0, geometry_views=True),
        no_geometry_critic=fixed(geometry_critic=False),
        digits=digit_networks,
    ),
    "discogan": _entry(
        "Squared cycles, and feature matching (Kim et al., 2017).",
        _fast(cycle=4, cycle_error="squared", adversarial=0.05, feature_matching=0.45),
        _discogan,
    ),
    "dualgan": _entry(
        "Cycles under Wasserstein critics (Yi et al., 2017).",
        _fast(cycle=2, gan_loss="wgan-gp"),
        _dualgan,
        first_release=_dualgan_first,
    ),
    "distancegan": _entry(
        "One generator that keeps the distances between pictures (Benaim and Wolf, 2017).",
        _fast(distance=0.3),
        _distancegan,
        self_distance=lambda preset: {"distance": 0, "self_distance": preset["distance"]},
        digits=digit_networks,
    ),
    "cut": _entry(
        "One generator that keeps each patch recognisable (Park et al., 2020).",
        _fast(contrastive=0.2),
        _cut,
        fastcut=_fastcut,
    ),
    "pix2pix": _entry(
        "Learns from same-named pairs (Isola et al., 2017).", _pix2pix_fast, _pix2pix
    ),
}
