"""The registry of methods. Routes, flags and per-method tests all follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from models.spec.base import Recipe
from models.spec.fast import Preset, Task, fast
from models.spec.options import TranslationOptions


def _paper(task: Task) -> Preset:
    size = task.size
    return {"crop": max(32, size // 4 * 4), "blocks": 9 if size >= 256 else 6, "identity": 5}


def _cyclegan_fast(task: Task) -> Preset:
    return fast(task) | {"cycle": 2}


def _cyclegan_paper(task: Task) -> Preset:
    return _paper(task) | {"cycle": 10, "zoom": 286 / 256}


def _gcgan_fast(task: Task) -> Preset:
    return fast(task) | {"geometry": 2}


def _pix2pix_fast(task: Task) -> Preset:
    return fast(replace(task, paired=True))


def _gcgan_paper(task: Task) -> Preset:
    return _paper(task) | {
        "geometry": 20,
        "zoom": 288 / 256,
        "batch_size": 8,
        "micro_batch": 1,
        "init_weights": "xavier",
    }


@dataclass(frozen=True)
class MethodEntry:
    summary: str
    presets: dict[Recipe, Callable[[Task], Preset]]
    options: type[TranslationOptions] = TranslationOptions
    # An import string, so that the registry loads without torch.
    trainer: str = "models.methods.translation:Translation"


METHODS = {
    "auto": MethodEntry(
        "Finds what differs between the domains and repaints only that.", {"fast": fast}
    ),
    "cyclegan": MethodEntry(
        "Two generators that undo each other (Zhu et al., 2017).",
        {"fast": _cyclegan_fast, "paper": _cyclegan_paper},
    ),
    "gcgan": MethodEntry(
        "One generator that commutes with a rotation or flip (Fu et al., 2019).",
        {"fast": _gcgan_fast, "paper": _gcgan_paper},
    ),
    "pix2pix": MethodEntry(
        "Learns from same-named pairs (Isola et al., 2017).", {"fast": _pix2pix_fast}
    ),
}
