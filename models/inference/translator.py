"""A model that is loaded and ready to serve."""

from pathlib import Path

import numpy as np

from models.imaging.codec import Picture
from models.inference.engine import optimise
from models.inference.scaling import translate_pixels
from models.networks.base import best_device
from models.networks.model_file import load_model
from models.spec.requests import TranslateRequest


class Translator:
    def __init__(self, path: Path) -> None:
        network, self.card = load_model(path)
        self._device = best_device()
        self._network = optimise(network, self._device)

    def warm_up(self) -> None:
        """Prove that the model serves, and compile its kernels before anyone waits on them."""
        self.translate(Picture(np.zeros((32, 32, 3), np.uint8)), TranslateRequest(scale="native"))

    def translate(self, picture: Picture, request: TranslateRequest) -> Picture:
        scale = self.card.scale if request.scale == "auto" else request.scale
        size = request.size or self.card.size
        pixels = translate_pixels(
            self._network, picture.pixels, self._device, scale, size, request.strength
        )
        return Picture(pixels, picture.alpha, request.format or picture.format)
