"""The registry of methods. Routes, flags and per-method tests all follow from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from models.spec.base import Recipe
from models.spec.options import TranslationOptions

Preset = dict[str, Any]


def _fast(size: int) -> Preset:
    return {
        "adversarial": 0.3,
        "feature_adversarial": 0.4,
        "statistics": 2.5,
        "mask": 2,
        "background": 15,
        "changes": "auto",
        "geometry_views": False,
        "discriminator_width": 24,
        "discriminator_layers": 2,
        "replay": 0,
        "init_weights": "default",
        "batch_size": 2,
        "crop": max(32, size * 5 // 8 // 16 * 16),
        "learning_rate": 1e-3,
        "betas": (0.5, 0.99),
        "discriminator_learning_rate": 1e-3,
        "discriminator_betas": (0, 0.99),
        "warmup_steps": 50,
        "decay_share": 0.4,
        "clip_norm": 5,
        "average": 0.997,
        "precision": "auto",
    }


def _paper(size: int) -> Preset:
    return {"crop": max(32, size // 4 * 4), "blocks": 9 if size >= 256 else 6, "identity": 5}


def _cyclegan_fast(size: int) -> Preset:
    return _fast(size) | {"cycle": 2}


def _cyclegan_paper(size: int) -> Preset:
    return _paper(size) | {"cycle": 10, "zoom": 286 / 256}


def _gcgan_fast(size: int) -> Preset:
    return _fast(size) | {"geometry": 2}


def _gcgan_paper(size: int) -> Preset:
    return _paper(size) | {
        "geometry": 20,
        "zoom": 288 / 256,
        "batch_size": 8,
        "micro_batch": 1,
        "init_weights": "xavier",
    }


@dataclass(frozen=True)
class MethodEntry:
    summary: str
    presets: dict[Recipe, Callable[[int], Preset]]
    options: type[TranslationOptions] = TranslationOptions
    # An import string, so that the registry loads without torch.
    trainer: str = "models.methods.translation:Translation"


METHODS = {
    "auto": MethodEntry(
        "Finds what differs between the domains and repaints only that.", {"fast": _fast}
    ),
    "cyclegan": MethodEntry(
        "Two generators that undo each other (Zhu et al., 2017).",
        {"fast": _cyclegan_fast, "paper": _cyclegan_paper},
    ),
    "gcgan": MethodEntry(
        "One generator that commutes with a rotation or flip (Fu et al., 2019).",
        {"fast": _gcgan_fast, "paper": _gcgan_paper},
    ),
}
