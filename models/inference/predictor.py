"""A task network that is loaded and ready to answer."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor

from models.errors import TooLarge
from models.imaging.labels import Classes, Truth, encode_mask
from models.imaging.picture import Pixels
from models.imaging.resize import resize
from models.inference.engine import inferring, optimise
from models.networks.base import TaskNetwork, best_device
from models.networks.batches import to_batch
from models.networks.model_file import load_model
from models.spec.architecture import SegmenterSpec
from models.spec.card import Card
from models.spec.cost import working_shape

MAX_PIXELS = 2**24  # A task network runs in one pass.


class Predictor:
    def __init__(self, network: TaskNetwork, card: Card) -> None:
        """Takes `network` over, and changes it."""
        self.card, self._device = card, best_device()
        self._network, spec = optimise(network, self._device), network.spec
        self.classes = Classes(
            spec.classes, spec.indices if isinstance(spec, SegmenterSpec) else []
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(*load_model(path, TaskNetwork))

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
        card, spec = self.card, self._network.spec
        shape: tuple[int, ...] = card.size, card.size
        if not self._network.side:
            shape = working_shape(pixels.shape[:2], spec, card.scale, card.size)
        if shape[0] * shape[1] > MAX_PIXELS:
            raise TooLarge(
                f"The picture is too large: the network would run at {shape[1]}x{shape[0]}, over "
                f"the limit of {MAX_PIXELS:,} pixels. Crop it."
            )
        small = resize(pixels, shape, spec.resampling)
        with inferring():
            logits: Tensor = self._network(to_batch(small[None], self._device))[0]
        return logits.cpu().contiguous()
