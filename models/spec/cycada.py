"""CyCADA's options and presets."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from models.spec import combination, translation
from models.spec.base import Domain, Recipe, other
from models.spec.fast import STRONG_RESNET, fast
from models.spec.labels import Labelled, Shares, settled_labels
from models.spec.options import Beta, HubName, Rate, Side, TranslationOptions, Weight
from models.spec.preset import Change, Facts, MethodEntry, Output, Preset, Task

DIGIT_SIZE = 32
LARGEST_DIGIT_PX = 48


class CycadaOptions(Labelled, TranslationOptions):
    """The options without a `task_` or `feature_` prefix are those of the pixel stage."""

    stages: Shares[Literal["source", "pixel", "task", "feature"]] = Field(
        {"source": 0.15, "pixel": 0.45, "task": 0.15, "feature": 0.25},
        description="Each stage's share of the budget. The last ones can be left out.",
    )
    semantic_labels: Literal["predicted", "true"] = Field(
        "predicted", description="`true` uses the source's labels, and only in that direction."
    )
    task_network: Literal["auto", "lenet", "dtn", "backbone"] = Field(
        "auto", description="`auto` takes LeNet for small grey pictures, and DTN for small others."
    )
    task_backbone: HubName = Field(
        STRONG_RESNET, description="A ResNet-18 on the Hugging Face hub."
    )
    task_batch_size: int = Field(128, ge=2, le=1024)
    task_crop: Side = Field(DIGIT_SIZE, description="Side of the task network's windows, in px.")
    task_optimiser: Literal["adam", "sgd"] = "adam"
    task_learning_rate: Rate = 1e-4
    task_decay_share: float = Field(0, ge=0, le=1, description="As `decay_share`, per stage.")
    task_warp: Beta = Field(0, description="Random shear, zoom and shift (class labels only).")
    task_jitter: Beta = Field(0, description="Random brightness, contrast and saturation.")
    task_balance: float = Field(
        0, ge=0, le=1, description="A class's weight is its share to the power of minus this."
    )
    task_restart: bool = Field(True, description="The task stage begins from fresh weights.")
    feature_learning_rate: Rate = 1e-5
    feature_alignment: Weight = Field(1, description="Target logits pass for the source's.")
    feature_gate: Beta = Field(0.6, description="Only while their critic is more accurate.")
    feature_gate_steps: int = Field(1, ge=1, le=1000, description="Over this many steps.")
    feature_task: Weight = Field(0, description="Keep learning from the translated source.")
    feature_pseudo_labels: Weight = Field(
        0, description="Learn what the averaged network is sure of in target pictures."
    )
    feature_average: Beta = Field(0.98, description="That average's decay.")
    feature_confidence: Beta = Field(0.9, description="How sure the network has to be.")


# One digit has many looks in colour. Noise chooses among them, so no cycle can restore a look, and
# a strong semantic term would keep the source's. A freer critic ends by collapsing the generator.
_COLOUR_DIGITS: Preset = {
    "noise": 0.5,
    "cycles": "forward",
    "cycle": 5,
    "semantic": 0.1,
    "discriminator_norm": "spectral",
}


def _is_digits(task: Task) -> bool:
    return task.given.get("task_network") in ("lenet", "dtn")


def _has_masks(task: Task) -> bool:
    return task.given.get("labels") == "masks"


def _fast(task: Task) -> Preset:
    stages: Preset = {
        "semantic_labels": "true",
        "held_out": 0,
        "task_learning_rate": 1e-3,
        "task_decay_share": 0.5,
        "task_restart": False,
        "feature_learning_rate": 1e-3,
        "feature_alignment": 0.1,
        "feature_task": 1,
        "feature_pseudo_labels": 1,
    }
    if _is_digits(task):
        return (
            stages
            | {
                "cycle": 1,
                "semantic": 1,
                "generator": "digit",
                "width": 24,
                "discriminator": "digit",
                "discriminator_width": 32,
                "discriminator_norm": "none",
                "replay": 0,
                "init_weights": "default",
                "batch_size": 32,
                "crop": max(32, task.size // 4 * 4),
                "stretch": True,
                "flip": False,
                "learning_rate": 1e-3,
                "betas": (0.5, 0.99),
                "discriminator_learning_rate": 1e-3,
                "discriminator_betas": (0.5, 0.99),
                "warmup_steps": 20,
                "precision": "auto",
                "task_batch_size": 64,
                "task_crop": task.size,
                "task_warp": 0.15,
            }
            | (_COLOUR_DIGITS if task.given["task_network"] == "dtn" else {})
        )
    stages |= {"cycle": 2, "semantic": 0.2, "task_jitter": 0.25}
    if _has_masks(task):
        stages |= {
            "stages": {"source": 0.12, "pixel": 0.28, "task": 0.1, "feature": 0.5},
            "task_batch_size": 4,
            "task_crop": max(32, task.size * 3 // 4 // 16 * 16),
            "task_learning_rate": 2e-3,
            "task_balance": 0.5,
            "feature_learning_rate": 2e-3,
            "feature_alignment": 0.01,
            "feature_gate_steps": 100,
            "feature_average": 0.995,
            "feature_confidence": 0.8,
        }
    else:
        stages |= {"task_batch_size": 8, "task_crop": task.size, "task_warp": 0.15}
    return fast(task) | stages


def _paper(task: Task) -> Preset:
    preset = translation.paper(task) | {"blocks": 9, "task_crop": task.size}
    if _has_masks(task):
        return preset | {
            "cycle": 10,
            "identity": 5,
            "task_batch_size": 2,
            "task_optimiser": "sgd",
            "task_learning_rate": 1e-3,
            "feature_alignment": 0.1,
            "feature_gate_steps": 100,
            "feature_task": 1,
        }
    preset |= {"cycle": 1, "semantic": 1, "dropout": True}
    if _is_digits(task):
        return preset | {"batch_size": 100, "zoom": 1, "stretch": True, "flip": False}
    return preset | {"task_batch_size": 8}


def _settle(facts: Facts, recipe: Recipe, given: Preset) -> tuple[int, Preset]:
    found = settled_labels(facts, given, "cycada", usable=("masks", "classes"))
    network = given.get("task_network", "auto")
    if network == "auto":
        small = found["labels"] == "classes" and facts.side <= LARGEST_DIGIT_PX
        network = ("lenet" if facts.grey else "dtn") if small else "backbone"
    if network == "lenet" and facts.grey and "channels" not in given:
        found["channels"] = (1, 1)
    largest = 256 if found["labels"] == "masks" else 160
    size = min(max(facts.side, 64), largest) if network == "backbone" else DIGIT_SIZE
    return size, found | {"task_network": network}


def _conflicts(options: CycadaOptions) -> Iterator[Change]:
    yield from combination.conflicts(options, has_task=True)
    if options.labels == "masks" and options.task_network in ("lenet", "dtn"):
        yield Change(f"{options.task_network} gives one label a picture. Masks need backbone", {})
    if options.labels == "masks" and options.task_warp:
        yield Change("options.task_warp works on class labels only", {"task_warp": 0})
    if not {"source", "pixel"} <= options.stages.keys():
        yield Change("options.stages must include source and pixel", {})
    if "feature" in options.stages and "task" not in options.stages:
        yield Change("The feature stage needs the task stage in options.stages", {})
    if options.held_out:
        problem = "cycada keeps the translator that taught its task network, so holds nothing out"
        yield Change(problem, {"held_out": 0})
    if options.channels[0] != options.channels[1]:
        yield Change("One task network reads both domains, so they need equal channels", {})


def _outputs(options: CycadaOptions, source: Domain) -> dict[str, Output]:
    return translation.outputs(options, source) | {"-task": Output("predict", other(source))}


def _only(*stages: str, preset: Preset) -> Preset:
    return {"stages": {stage: preset["stages"][stage] for stage in stages}}


METHODS = {
    "cycada": MethodEntry(
        "Carries labels from one domain over to the other (Hoffman et al., 2018).",
        {"fast": _fast, "paper": _paper},
        CycadaOptions,
        "models.methods.cycada:Cycada",
        _outputs,
        _conflicts,
        {
            "pixel-only": lambda preset: _only("source", "pixel", "task", preset=preset),
            "no-pseudo-labels": lambda preset: {"feature_pseudo_labels": 0},
        },
        settle=_settle,
    )
}
