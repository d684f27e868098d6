"""Labels as numbers, and masks as index PNGs."""

import io
from collections.abc import Callable, Sequence
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from models.errors import Invalid
from models.imaging.decoding import open_image
from models.imaging.picture import Limits, Pixels, reading
from models.spec.cost import Shape

IGNORED = -1
Truth = NDArray[np.int16]  # class numbers: one for a picture, or one for each of its pixels


class Classes(NamedTuple):
    """What a task network tells apart, in the order of its outputs."""

    names: list[str]
    indices: list[int]  # each one's value in a mask; empty for class labels


class Labels(NamedTuple):
    classes: Classes
    truths: Sequence[Callable[[], Truth]]  # in the order of the pictures


def decode_mask(file: IO[bytes], limits: Limits) -> Pixels:
    """Height x width values. A palette's colours are only for show, so they are not looked up."""
    image = open_image(file, limits)
    if image.format in ("JPEG", "MPO"):
        raise Invalid("JPEG blurs a mask's values. Save masks as PNG.")
    with reading():
        values = np.asarray(ImageOps.exif_transpose(image))
    if values.ndim == 3:
        colours = values[..., : 1 if values.shape[2] == 2 else 3]  # without alpha
        if (colours != colours[..., :1]).any():
            raise Invalid("The mask is in colour. Save each pixel's class number, grey or indexed.")
        values = values[..., 0]
    if values.max() > 255 or values.min() < 0 or values.dtype.kind == "f":
        raise Invalid("The mask has values other than 0 to 255. Number the classes from 0.")
    return values.astype(np.uint8)


def encode_mask(values: Pixels) -> bytes:
    """With a palette, or a viewer would show the first few classes as black."""
    image, buffer = Image.fromarray(values), io.BytesIO()
    image.putpalette(((np.arange(256)[:, None] * (151, 89, 199)) % 256).astype(np.uint8).tobytes())
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def resize_labels(labels: Truth, shape: Shape) -> Truth:
    """By the nearest pixel, since classes cannot be blended. A class label stays as it is."""
    if labels.shape in ((), shape):
        return labels
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(labels.shape, shape, strict=True)
    )
    resized: Truth = labels[np.ix_(rows, columns)]
    return resized
