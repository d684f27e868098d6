"""A task network that is loaded and ready to answer."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from models.imaging.codec import Pixels
from models.imaging.labels import Classes, Truth, encode_mask
from models.imaging.resize import resize
from models.inference.engine import optimise
from models.inference.scaling import working_shape
from models.networks.base import TaskNetwork, best_device, to_batch
from models.networks.model_file import load_model
from models.spec.architecture import SegmenterSpec
from models.spec.base import Scale


class Predictor:
    def __init__(self, network: TaskNetwork, scale: Scale, size: int) -> None:
        """Takes `network` over, and changes it."""
        self._scale, self._size, self._device = scale, size, best_device()
        self._network, spec = optimise(network, self._device), network.spec
        self.classes = Classes(
            spec.classes, spec.indices if isinstance(spec, SegmenterSpec) else []
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        network, card = load_model(path, TaskNetwork)
        return cls(network, card.scale, card.size)

    def numbers(self, pixels: Pixels) -> Truth:
        """The likeliest class: of the picture, or of each of its pixels."""
        logits, shape = self._logits(pixels), pixels.shape[:2]
        winners: Truth = logits.argmax(0).numpy().astype(np.int16)
        if winners.shape in ((), shape):
            return winners
        # Enlarging the logits keeps borders smooth. A class at a time keeps the memory small.
        best, numbers = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int16)
        for number in np.unique(winners):
            enlarged = resize(logits[number].numpy(), shape)
            numbers[enlarged > best] = number
            np.maximum(best, enlarged, out=best)
        return numbers

    def scores(self, pixels: Pixels) -> dict[str, Any]:
        """A classifier's answer."""
        odds = self._logits(pixels).softmax(0)
        scores = {
            name: round(p, 6) for name, p in zip(self.classes.names, odds.tolist(), strict=True)
        }
        return {"label": self.classes.names[odds.argmax()], "scores": scores}

    def mask(self, numbers: Truth) -> bytes:
        """A segmenter's answer, with the values that its training masks had."""
        return encode_mask(np.array(self.classes.indices, np.uint8)[numbers])

    def _logits(self, pixels: Pixels) -> Tensor:
        shape = self._size, self._size
        if not self._network.side:
            shape = working_shape(pixels.shape[:2], self._scale, self._size)
        smooth = Image.Resampling[self._network.spec.resampling.upper()]
        small = np.asarray(Image.fromarray(pixels).resize(shape[::-1], smooth))
        with torch.inference_mode():
            logits: Tensor = self._network(to_batch(small[None], self._device))[0]
        return logits.cpu().contiguous()
