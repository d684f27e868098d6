"""Choose how a trained model meets pictures of other sizes."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from models.imaging.picture import Pixels
from models.imaging.resize import resize
from models.spec.base import Scale
from models.spec.options import Kind, Options, TranslationOptions
from models.spec.preset import Output
from models.spec.training import TrainRequest
from models.training.health import correlation

_SCALES: dict[Kind, Scale] = {"object": "fit", "look": "fit", "redrawn": "resize"}
Examples = tuple[list[Pixels], list[Pixels]]  # before and after


def choose_scale(
    request: TrainRequest, options: Options, output: Output, examples: Callable[[], Examples]
) -> Scale:
    if options.stretch or not isinstance(options, TranslationOptions):
        return "resize"
    if output.use == "predict":
        return "native" if request.scale == "native" else "resize"
    if request.scale != "auto":
        return request.scale
    if options.changes and options.changes != "auto":
        return _SCALES[options.changes]
    return "fit" if keeps_detail(*examples()) else "resize"


def keeps_detail(before: Sequence[Pixels], after: Sequence[Pixels]) -> bool:
    """`fit` keeps a large picture's fine detail, which is right only if the generator does too."""
    old, new = (np.concatenate([_fine_detail(p).ravel() for p in row]) for row in (before, after))
    # A correlation, so that dimming the light does not count as losing detail.
    return correlation(old, new) >= 0.3


def _fine_detail(pixels: Pixels) -> NDArray[np.float32]:
    grey = pixels.mean(axis=2, dtype=np.float32)
    half = max(1, len(grey) // 2)
    detail: NDArray[np.float32] = grey - resize(resize(grey, (half, half)), grey.shape)
    return detail
