"""Options and presets of the methods that draw pictures from noise."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from pydantic import Field

from models.spec.architecture import CODER_PX
from models.spec.base import Domain, Recipe, other
from models.spec.labels import Labelled, Shares, settled_labels
from models.spec.options import GanOptions, Options, Rate, Weight
from models.spec.preset import Change, Facts, MethodEntry, Output, Preset, Task, fixed


class DeshuffleOptions(GanOptions):
    latent: int = Field(128, ge=1, le=4096, description="The length of the noise vector.")
    width: int = Field(128, ge=4, le=256, description="Channels at the finest level.")
    spectral_norm: bool = Field(False, description="In place of the discriminator's batch norms.")
    generator_every: int = Field(
        1, ge=1, le=100, description="The generator learns every nth step."
    )


class CoganOptions(Labelled):
    latent: int = Field(100, ge=1, le=4096, description="The length of the noise vector.")
    width: int = Field(
        128, ge=4, le=256, description="The generator's channels at the finest level."
    )
    classification: Weight = Field(10, description="The discriminator learns the source's classes.")
    coupling: Weight = Field(0.01, description="Its features agree on two pictures of one noise.")


class BiganOptions(Labelled):
    latent: int = Field(50, ge=1, le=4096, description="The length of a code.")
    width: int = Field(1024, ge=4, le=4096, description="Units in each hidden layer.")
    networks: Literal["bigan", "dense", "conv"] = "bigan"
    reconstruction: Weight = Field(0, description="Decoding a picture's code restores it.")
    discriminator_norm: Literal["batch", "none"] = "batch"
    decoder_learning_rate: Rate = 2e-4


class TbiganOptions(BiganOptions):
    stages: Shares[Literal["source", "target"]] = Field(
        {"source": 0.5, "target": 0.5}, description="Each stage's share of the budget."
    )


class CycleTbiganOptions(BiganOptions):
    stages: Shares[Literal["source", "target", "cycle"]] = Field(
        {"source": 0.4, "target": 0.4, "cycle": 0.2},
        description="Each stage's share of the budget.",
    )
    neighbours: int = Field(5, ge=1, le=100, description="The codes that are mixed for a picture.")
    bank: int = Field(4096, ge=1, le=100_000, description="The most codes kept per domain.")
    mapper_learning_rate: Rate = 0.01


def _whole(task: Task, **preset: object) -> Preset:
    return {"crop": task.size, "stretch": True, "flip": False, "decay_share": 0} | preset


def _faster(paper: Callable[[Task], Preset], **changes: object) -> Callable[[Task], Preset]:
    return lambda task: paper(task) | {"precision": "auto", "decay_share": 0.4} | changes


def _deshuffle(task: Task) -> Preset:
    return _whole(task, deshuffle=0.2, gan_loss="ralsgan", batch_size=32)


def _cogan(task: Task) -> Preset:
    return _whole(task, batch_size=64, weight_decay=5e-4)


def _bigan(task: Task) -> Preset:
    return _whole(task, batch_size=128, weight_decay=2.5e-5, decay_share=0.5, decay="exponential")


def _tbigan(task: Task) -> Preset:
    rate = 1e-3 if task.given.get("networks") == "conv" else 2e-4
    return _whole(
        task,
        batch_size=100,
        latent=256,
        networks="dense",
        reconstruction=0.005,  # the authors' 1 / 100, over half our range
        learning_rate=rate,
        discriminator_learning_rate=rate,
        decoder_learning_rate=5 * rate,
    )


def _settle_deshuffle(facts: Facts, recipe: Recipe, given: Preset) -> tuple[int, Preset]:
    largest = 128 if recipe == "paper" else 64
    return min(largest, max(32, 1 << (facts.side - 1).bit_length())), {}


def _settle_pair(method: str, facts: Facts, recipe: Recipe, given: Preset) -> tuple[int, Preset]:
    found = settled_labels(facts, given, method, usable=("classes", "none"))
    if facts.grey and "channels" not in given:
        found["channels"] = (1, 1)
    if not facts.grey and "networks" not in given and "tbigan" in method:
        found["networks"] = "conv"
    return CODER_PX, found


def _deshuffle_conflicts(options: DeshuffleOptions) -> Iterator[Change]:
    if options.window not in [(2**power, 2**power) for power in range(4, 10)]:
        yield Change("deshufflegan needs a size that is a power of two, from 16 to 512", {})
    if options.gan_loss == "wgan-gp" and not options.spectral_norm:
        problem = "The penalty of wgan-gp is per picture, which a batch norm would undo"
        yield Change(problem, {"spectral_norm": True})


def _pair_conflicts(options: Options) -> Iterator[Change]:
    if options.batch_size < 2:
        yield Change("Batch norms need a batch_size of 2 or more", {})
    if options.channels[0] != options.channels[1]:
        yield Change("The domains share their networks, so they need equal channels", {})
    if len(set(options.window)) > 1:
        yield Change("These networks need a square crop", {})


def _samples(options: Options, source: Domain) -> dict[str, Output]:
    return {"": Output("generate", other(source))}


def _with_task(options: Labelled, source: Domain, translates: bool) -> dict[str, Output]:
    made = {"": Output("generate", other(source), "A and B")}
    if translates:
        made = {"": Output("translate", source), "-reverse": Output("translate", other(source))}
    if options.labels == "classes":
        made["-task"] = Output("predict", other(source))
    return made


def _pair(
    method: str,
    summary: str,
    paper: Callable[[Task], Preset],
    options: type[Options],
    trainer: str,
    **faster: object,
) -> MethodEntry:
    return MethodEntry(
        summary,
        {"fast": _faster(paper, **faster), "paper": paper},
        options,
        f"models.methods.{trainer}",
        partial(_with_task, translates=method != "bigan"),
        _pair_conflicts,
        settle=partial(_settle_pair, method),
    )


_FAST_RATES: Preset = {"learning_rate": 5e-4, "discriminator_learning_rate": 5e-4}
# A short code and a strong reconstruction term make minutes enough for an encoder.
_FAST_CODER: Preset = {
    "latent": 32,
    "width": 256,
    "batch_size": 64,
    "reconstruction": 30,
    "discriminator_norm": "none",
    "learning_rate": 5e-4,
    "decoder_learning_rate": 1e-3,
    "discriminator_learning_rate": 2e-4,
}
METHODS = {
    "deshufflegan": MethodEntry(
        "Draws new pictures of the target domain; its discriminator also solves jigsaws "
        "(Baykal and Unal, 2020).",
        {
            "fast": _faster(_deshuffle, width=24, batch_size=16, flip=True, **_FAST_RATES),
            "paper": _deshuffle,
        },
        DeshuffleOptions,
        "models.methods.deshufflegan:DeshuffleGan",
        _samples,
        _deshuffle_conflicts,
        {
            **{name: fixed(gan_loss=name) for name in ("rasgan", "ralsgan", "rahinge")},
            "journal": fixed(
                gan_loss="hinge",
                deshuffle=0.5,
                spectral_norm=True,
                generator_every=2,
                betas=(0, 0.9),
                discriminator_betas=(0, 0.9),
                batch_size=64,
            ),
        },
        settle=_settle_deshuffle,
    ),
    "cogan": _pair(
        "cogan",
        "Two GANs with shared layers, which draw matching pairs (Liu and Tuzel, 2016).",
        _cogan,
        CoganOptions,
        "cogan:Cogan",
        width=16,
        batch_size=32,
        **_FAST_RATES,
    ),
    "bigan": _pair(
        "bigan",
        "A GAN with an encoder, trained on both domains at once (Donahue et al., 2017).",
        _bigan,
        BiganOptions,
        "bigan:Bigan",
        **_FAST_CODER,
    ),
    "tbigan": _pair(
        "tbigan",
        "One BiGAN encoder with a decoder per domain. Partly our reconstruction.",
        _tbigan,
        TbiganOptions,
        "bigan:Tbigan",
        **_FAST_CODER,
    ),
    "cycle-tbigan": _pair(
        "cycle-tbigan",
        "TBiGAN that maps each code to a mix of the other domain's. Mostly our reconstruction.",
        _tbigan,
        CycleTbiganOptions,
        "cycle_tbigan:CycleTbigan",
        **_FAST_CODER,
    ),
}
