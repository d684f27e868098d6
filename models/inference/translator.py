"""A model that is loaded and ready to serve."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from models.imaging.encoding import check_fits
from models.imaging.levels import check_bands, to_levels, with_bands
from models.imaging.picture import Picture, Pixels
from models.imaging.raster import Array, Raster, Window, mapped, whole
from models.inference.batching import Batcher
from models.inference.frames import Clip
from models.inference.machine import Machine
from models.inference.scaling import Finish, translated
from models.inference.tiling import Progress
from models.inference.values import Values, blended
from models.networks.base import Generator, best_device
from models.networks.model_file import load_model
from models.spec.card import Card
from models.spec.requests import Serving, TranslateRequest

_USUAL = Machine()


class Translator:
    def __init__(self, network: Generator, card: Card, machine: Machine = _USUAL) -> None:
        """Takes `network` over, and changes it."""
        self.card, self.machine = card, machine
        self.batcher = Batcher(network, best_device(), machine.fast_gpu)

    @classmethod
    def load(cls, path: Path, machine: Machine = _USUAL) -> Self:
        return cls(*load_model(path, Generator), machine)

    def translate(
        self,
        picture: Picture,
        request: TranslateRequest,
        clip: Clip | None = None,
        progress: Progress = lambda share: None,
    ) -> Picture:
        """The result's pixels are worked out as they are read."""
        source = self.card.reads
        check_bands(picture, source)
        values = Values(picture, source, self.card.writes, request.strength)
        format = request.format or self.card.needed_format or picture.format
        check_fits(format, (*picture.pixels.shape[:2], values.count))

        def convert(given: Array) -> Pixels:
            return with_bands(to_levels(given, values.given_white, source), source.count)

        pixels = self._translated(mapped(convert, values.given), request, values, clip, progress)
        return replace(picture, pixels=pixels, format=format, declared_white=values.white)

    def translate_pixels(self, levels: Pixels, serving: Serving) -> Pixels:
        """From levels to rounded levels, as scores and previews want them."""
        count = self.card.writes.channels

        def finish(window: Window, output: Array) -> Array:
            before, after = (with_bands(part, count) for part in (levels[window], output))
            return blended(before, after, serving.strength, np.dtype(np.uint8), 255)

        return whole(self._translated(levels, serving, finish))

    def _translated(
        self,
        levels: Raster,
        serving: Serving,
        finish: Finish,
        clip: Clip | None = None,
        progress: Progress = lambda share: None,
    ) -> Raster:
        scale, size = self.card.serving(serving.scale, serving.size)
        return translated(self.batcher, levels, scale, size, finish, self.machine, clip, progress)
