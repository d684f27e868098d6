"""Bring pictures into the form that a network takes."""

from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F

from models.imaging.levels import mixing
from models.imaging.picture import Pixels
from models.networks.base import Generator
from models.spec.architecture import CODER_PX

_SMALLEST_SIDE = 16  # Instance norms and reflection need a few positions at the coarsest level.


def with_channels(x: Tensor, channels: int) -> Tensor:
    if x.shape[1] in (1, channels):
        return x.expand(-1, channels, -1, -1)
    # By plain numbers, since a CUDA graph cannot hold a copy to the device.
    rows = mixing(x.shape[1], channels).T.tolist()
    parts = ([share * x[:, band] for band, share in enumerate(row) if share] for row in rows)
    return torch.stack([sum(rest, first) for first, *rest in parts], 1)


def padded_side(side: int, multiple: int) -> int:
    # While a model is exported its sides are symbols, which `max` would fix at one value.
    return (cast(int, torch.sym_max(side, _SMALLEST_SIDE)) + multiple - 1) // multiple * multiple


def mirrored_out(x: Tensor, multiple: int) -> Tensor:
    """To sides that a generator takes. F.pad would mirror only once."""
    for axis in (2, 3):
        side = x.shape[axis]
        if torch.compiler.is_exporting() or padded_side(side, multiple) != side:
            steps = torch.arange(padded_side(side, multiple), device=x.device)
            last = torch.arange(side, device=x.device)[-1]
            x = x.index_select(axis, last - (last - steps % (2 * last).clamp(min=1)).abs())
    return x.contiguous(memory_format=torch.channels_last)


def run_padded(generator: Generator, x: Tensor) -> Tensor:
    output: Tensor = generator(mirrored_out(x, generator.multiple))
    return output[..., : x.shape[2], : x.shape[3]]


def stretched(x: Tensor, height: int, width: int) -> Tensor:
    if x.shape[2:] == (height, width):
        return x
    # Anti-aliasing is slow, and changes little until a picture is shrunk by a quarter or more.
    shrinking = x.shape[2] > 1.25 * height or x.shape[3] > 1.25 * width
    return F.interpolate(x.float(), (height, width), mode="bilinear", antialias=shrinking)


def unit_square(x: Tensor, channels: int) -> Tensor:
    """As CoGAN and the BiGANs see a picture: small, and in [0, 1]."""
    return (stretched(with_channels(x, channels), CODER_PX, CODER_PX) + 1) / 2


def centred(levels: Tensor) -> Tensor:
    """From 0 to 255 into [-1, 1]."""
    return levels.div(127.5).sub_(1)


def to_batch(pixels: Pixels, device: torch.device) -> Tensor:
    """Turn N x H x W x C levels into a channels-last batch in [-1, 1]."""
    return centred(torch.from_numpy(pixels.copy()).to(device).float()).permute(0, 3, 1, 2)
