"""How a picture of any size meets a network: `fit`, `resize` or `native`."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from models.errors import TooLarge
from models.imaging.codec import Pixels
from models.imaging.resize import Shape, resize, with_short_side
from models.networks.base import Generator, to_batch
from models.spec.base import Scale

# One pass holds whole activations in memory: about 2 kB a pixel in a full-width ResNet.
MAX_WORKING_PIXELS = 2048 * 2048
_SMALLEST_SIDE = 16  # Instance norms and reflection need a few positions at the coarsest level.


def run_network(network: Generator, pixels: Pixels, device: torch.device) -> NDArray[np.float32]:
    """One pass at the picture's own size, giving unrounded RGB levels."""
    height, width = pixels.shape[:2]
    if network.spec.in_channels == 1:
        pixels = np.asarray(Image.fromarray(pixels).convert("L"))[..., None]
    sides = (max(side, _SMALLEST_SIDE) for side in (height, width))
    rows, columns = (side + -side % network.multiple for side in sides)
    if rows * columns > MAX_WORKING_PIXELS:
        raise _too_large(rows, columns)
    padded = np.pad(pixels, ((0, rows - height), (0, columns - width), (0, 0)), "reflect")
    with torch.inference_mode():
        output = network(to_batch(padded[None], device))[0, :, :height, :width]
        levels: NDArray[np.float32] = ((output + 1) * 127.5).expand(3, -1, -1).cpu().numpy()
    return levels.transpose(1, 2, 0)


def translate_pixels(
    network: Generator,
    pixels: Pixels,
    device: torch.device,
    scale: Scale,
    size: int,
    strength: float = 1,
) -> Pixels:
    shape = pixels.shape[:2]
    small = resize(pixels, working_shape(shape, scale, size))
    output = run_network(network, small, device)
    result = np.empty_like(pixels)
    # A channel at a time, which keeps a large photo's float copies small.
    for channel in range(3):
        original = pixels[..., channel]
        if scale == "fit":
            change = resize(output[..., channel] - small[..., channel], shape)
        else:
            change = resize(output[..., channel], shape) - original
        change *= strength
        change += original
        result[..., channel] = np.rint(change, out=change).clip(0, 255, out=change)
    return result


def working_shape(shape: Shape, scale: Scale, size: int) -> Shape:
    working = shape if scale == "native" else with_short_side(shape, size)
    if working[0] * working[1] > MAX_WORKING_PIXELS:
        raise _too_large(*working)
    return working


def _too_large(height: int, width: int) -> TooLarge:
    return TooLarge(
        f"The picture is too large: the network would run at {width}x{height}, over the limit of "
        f"{MAX_WORKING_PIXELS:,} pixels. Use scale fit or resize with a smaller size, or crop it."
    )
