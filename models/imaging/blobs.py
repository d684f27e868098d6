"""Made-up pictures for checking that two ways of running a network agree."""

import numpy as np

from models.imaging.picture import Pixels
from models.imaging.resize import resize
from models.spec.cost import Shape


def blobs(shape: Shape, channels: int, seed: int) -> Pixels:
    """At several scales, as a photo has."""
    random = np.random.default_rng(seed)
    layers = (random.normal(0, 35, (n, n, channels)).astype(np.float32) for n in (4, 16, 64))
    return np.clip(128 + sum(resize(layer, shape) for layer in layers), 0, 255).astype(np.uint8)
