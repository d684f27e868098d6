"""Look at the data once, and settle the job's options and generators."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field, SerializeAsAny
from torch import Tensor

from models.imaging.picture import Pixels
from models.spec.architecture import (
    DigitSpec,
    DiscoSpec,
    GeneratorSpec,
    PainterSpec,
    ResNetSpec,
    Translating,
    UNetSpec,
)
from models.spec.base import Domain, Spec, other
from models.spec.options import Kind, Options, TranslationOptions
from models.spec.training import TrainRequest
from models.training.palette import COLOURS, find_palette
from models.training.pictures import Pictures
from models.training.regions import Parts, Patches, split_domains

SAMPLE_PICTURES = 48  # per domain; with 12 the verdict still depends on the draw
# Day and dusk resemble each other by 0.85; aerial photos and maps by 0.67.
SAME_SCENES = 0.76


class Plan(Spec):
    """Kept in the resume state, so that a job ends with the options that it began with."""

    options: SerializeAsAny[Options]
    # Those of the translation objective, by the domain that each reads. Helpers come last.
    generators: dict[Domain, Translating] = Field(default_factory=dict)


class Survey(NamedTuple):
    plan: Plan
    parts: Parts | None  # only where an object changes


def needs_patches(options: Options) -> bool:
    return isinstance(options, TranslationOptions) and options.changes in ("auto", "object")


def survey(
    request: TrainRequest, pictures: Pictures, patches: Patches | None, init: GeneratorSpec | None
) -> Survey:
    asked = request.resolved_options()
    if not isinstance(asked, TranslationOptions):
        return Survey(Plan(options=asked), None)
    kind, parts = None if asked.changes == "auto" else asked.changes, None
    samples = {d: pictures.sample(d, SAMPLE_PICTURES) for d in pictures.training if asked.changes}
    if patches:
        grids = {domain: [patches(p) for p in sample] for domain, sample in samples.items()}
        parts, has_object = split_domains(grids)
        kind = kind or _kind(resemblance(grids), has_object)
    drawing = asked.drawing if asked.drawing in ("A", "B") else None
    if asked.drawing == "auto" and kind == "redrawn":
        drawing = find_drawing(samples)

    options = request.resolved_options(kind, drawing, bool(init and init.family != "painter"))
    assert isinstance(options, TranslationOptions)
    options = options.model_copy(update={"changes": kind, "drawing": drawing or "neither"})
    sources = [request.source]
    if options.two_way or (options.back_translation and request.source != drawing):
        sources.append(other(request.source))
    generators: dict[Domain, GeneratorSpec] = {
        s: architecture(options, s, s == request.source) for s in sources
    }
    if init:
        generators[request.source] = init
    plan = Plan.model_validate({"options": options, "generators": generators})
    return Survey(plan, parts if kind == "object" else None)


def _kind(resembling: float, has_object: bool) -> Kind:
    if resembling < SAME_SCENES:  # Asked first: the outline of a shoe is an object too.
        return "redrawn"
    return "object" if has_object else "look"


def resemblance(grids: Mapping[Domain, Sequence[Tensor]]) -> float:
    """How well patches find their like in the other domain, relative to their own."""
    if min(map(len, grids.values())) < 2:
        return 1

    def match(source: Domain, target: Domain) -> float:
        # Different pictures on the two sides, or a patch would find itself or its partner.
        asking = torch.cat([grid.flatten(0, 1)[::7] for grid in grids[source][::8]])
        answering = torch.cat([grid.flatten(0, 1) for grid in grids[target][1::8]])
        return float((asking @ answering.T).amax(1).mean())

    return (match("A", "B") + match("B", "A")) / (match("A", "A") + match("B", "B"))


def find_drawing(samples: Mapping[Domain, Sequence[Pixels]]) -> Domain | None:
    """The flatter domain, if a few colours make up most of it."""
    # Pictures of over 8 bits are measurements, and a palette would round them away.
    flatness = {
        domain: np.mean([_flatness(p) if p.dtype == np.uint8 else 0 for p in samples[domain]])
        for domain in samples
    }
    flatter = max(flatness, key=lambda domain: flatness[domain])
    drawn = flatness[flatter] > 0.18 and find_palette(samples[flatter]).coverage > 0.5
    return flatter if drawn else None


def _flatness(pixels: Pixels) -> float:
    steps = np.abs(pixels[4:, 4:].astype(np.int16) - pixels[:-4, :-4]).max(axis=2)
    return float((steps <= 1).mean())


def architecture(options: TranslationOptions, source: Domain, forward: bool = True) -> Translating:
    kind, width = options.generator, options.width
    shared: dict[str, Any] = {
        "in_channels": options.channels_of(source),
        "out_channels": options.channels_of(other(source)),
    }
    if kind == "painter":
        draws = options.drawing == other(source)
        drawing = {"blocks": (1, 2, 2, 1), "grain": 0, "palette": COLOURS} if draws else {}
        return PainterSpec.model_validate(shared | drawing)
    if kind == "digit":
        return DigitSpec(width=width, noise=options.noise * forward, **shared)
    if kind == "disco":
        return DiscoSpec(width=width, **shared)
    if kind in ("unet", "dual"):
        if kind == "dual":
            shared |= {"kernels": (5, 3), "eps": 1e-6}
        levels = min(8, min(options.window).bit_length() - 1)
        widths = [width * min(2**level, 8) for level in range(levels)]
        # At pix2pix's batch of one, its batch norm is an affine instance norm.
        return UNetSpec(widths=widths, affine=True, dropout=options.dropout, **shared)
    return ResNetSpec(
        stem=width,
        down=(2 * width, 4 * width),
        blocks=[4 * width] * options.blocks,
        up=(2 * width, width),
        antialias_down=kind == "antialiased",
        antialias_up=kind == "antialiased",
        dropout=options.dropout,
        **shared,
    )
