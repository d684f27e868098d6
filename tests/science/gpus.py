"""Small networks and pictures for the GPU's tests."""

import numpy as np
import pytest
import torch

from models.networks.base import best_device
from models.networks.batches import to_batch
from models.spec.architecture import PainterSpec, ResNetSpec, UNetSpec
from tests.samples import scene

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]
BEST = best_device()
SMALL = {"stem": 8, "down": (16, 16), "blocks": [16], "up": (16, 8)}
SPECS = {
    "resnet": ResNetSpec(**SMALL, affine=True),
    "cut": ResNetSpec(**SMALL, antialias_down=True, antialias_up=True, dropout=True),
    "mobile": ResNetSpec(**SMALL, separable=True),
    "unet": UNetSpec(widths=(8, 16, 16)),
    "painter": PainterSpec(in_channels=3, out_channels=1),
}
each_family = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)


def pictures(count, seed=0, side=32):
    pixels = np.stack([scene(side + 16, side, seed + number) for number in range(count)])
    return to_batch(pixels, torch.device("cpu"))
