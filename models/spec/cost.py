"""The size at which a network runs, and roughly how long that takes. Known without torch."""

import math

from models.spec.architecture import Architecture, CoderSpec, CoganSpec, ResNetSpec, UNetSpec
from models.spec.base import Scale

Shape = tuple[int, ...]  # height, width
MEASURED_PIXELS = 2**24  # Tiles' statistics are measured on at most this much of a picture.
_FILE_S = 1e-7  # to decode, blend and encode a pixel


def one_pass_pixels(spec: Architecture) -> int:
    """Up to this, a picture runs without tiles. A full-width ResNet then needs over 2 GB."""
    return 2**21 if isinstance(spec, ResNetSpec) else 2**22


def tile_passes(spec: Architecture) -> tuple[float, float]:
    """What measuring a tile's statistics costs, and how much of its final pass that saves."""
    if isinstance(spec, ResNetSpec):
        return 1.5, 0.85
    return (3, 0) if isinstance(spec, UNetSpec) else (0, 0)


def working_shape(shape: Shape, spec: Architecture, scale: Scale, size: int) -> Shape:
    if isinstance(spec, CoganSpec | CoderSpec):  # These see a whole picture, however large.
        return size, size
    if scale == "native":
        return shape
    # By its short side, a thin strip would become enormous.
    most = max(1, math.sqrt(min(16 * size**2, 2**23) / math.prod(shape)))
    factor = min(size / min(shape), most)
    return round(shape[0] * factor), round(shape[1] * factor)


def seconds_to_run(shape: Shape, working: Shape, spec: Architecture) -> float:
    """On two CPU cores, within a factor of about two."""
    pixels, each, margins = math.prod(working), 3e-7, 1.6
    if isinstance(spec, ResNetSpec):
        each = 8e-7 + 1.2e-6 * spec.down[-1] * sum(spec.blocks) / (9 * 256**2)
    elif isinstance(spec, UNetSpec):
        each, margins = 6e-7, 2
    passes = float(pixels)
    if pixels > one_pass_pixels(spec):
        measuring, saved = tile_passes(spec)
        passes = margins * (pixels + (measuring - saved) * min(pixels, MEASURED_PIXELS))
    return each * passes + _FILE_S * math.prod(shape)
