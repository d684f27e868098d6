"""A model that is loaded and ready to serve."""

from pathlib import Path
from typing import Self

from models.imaging.codec import Picture, Pixels
from models.inference.engine import optimise
from models.inference.scaling import translate_pixels
from models.networks.base import Generator, best_device
from models.networks.model_file import load_model
from models.spec.card import Card
from models.spec.requests import Serving, TranslateRequest


class Translator:
    def __init__(self, network: Generator, card: Card) -> None:
        """Takes `network` over, and changes it."""
        self.card, self._device = card, best_device()
        self._network = optimise(network, self._device)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(*load_model(path, Generator))

    def translate(self, picture: Picture, request: TranslateRequest) -> Picture:
        pixels = self.translate_pixels(picture.pixels, request)
        return Picture(pixels, picture.alpha, request.format or picture.format)

    def translate_pixels(self, pixels: Pixels, serving: Serving) -> Pixels:
        scale = self.card.scale if serving.scale == "auto" else serving.scale
        size = serving.size or self.card.size
        return translate_pixels(self._network, pixels, self._device, scale, size, serving.strength)
