"""The published generators at full size, with random weights, and pictures for them."""

from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from torch import nn

from tests import originals
from tests.samples import saved, scene

NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "resnet9": lambda: originals.resnet(width=64, blocks=9),
    "unet256": lambda: originals.unet(width=64, depth=8, norm="instance"),
    "cut": lambda: originals.resnet(width=64, blocks=9, blur_down=True, blur_up=True),
    "mobile": lambda: originals.resnet(width=16, blocks=9, mobile=True),  # GAN Compression's kind
}


def original(name: str) -> nn.Module:
    torch.manual_seed(0)
    return NETWORKS[name]().eval().requires_grad_(False)


def photo_like(width: int, height: int, seed: int = 0) -> Image.Image:
    """With grain, so that it costs as much to decode and encode as a photo."""
    grain = np.random.default_rng(seed).normal(0, 12, (height, width, 3))
    pixels = np.asarray(scene(width, height, seed)) + grain
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def jpeg_of(width: int, height: int, seed: int = 0) -> bytes:
    content: bytes = saved(photo_like(width, height, seed), "JPEG", quality=90)
    return content


def batch_of(picture: Image.Image) -> torch.Tensor:
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None].contiguous() / 127.5 - 1
