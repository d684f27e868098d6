import copy

import numpy as np
import pytest
import torch
from torch import nn

from models.inference.engine import optimise
from models.inference.winograd import WinogradConv
from models.networks import build_generator
from models.spec.architecture import ResNetSpec

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
SHAPES = [(2, 2), (4, 4), (5, 7), (68, 66), *np.random.default_rng(0).integers(2, 50, (8, 2))]


@pytest.mark.parametrize("padding", ["reflect", "zeros"])
@pytest.mark.parametrize("channels", [(16, 48), (32, 128)], ids=["narrow", "wide"])
@torch.no_grad()
def test_winograd_equals_convolution_at_any_size(padding, channels):
    conv = nn.Conv2d(*channels, 3, padding=1, padding_mode=padding, bias=False)
    fast = WinogradConv(conv)
    for shape in SHAPES:
        x = torch.randn(2, channels[0], *shape)
        torch.testing.assert_close(fast(x), conv(x), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=needs_cuda)],
)
@torch.no_grad()
def test_the_engine_changes_nothing_visible_and_batches_do_not_mix(device):
    network = build_generator(ResNetSpec(stem=16, down=(32, 64), blocks=[64] * 9, up=(32, 16)))
    fast = optimise(copy.deepcopy(network), torch.device(device))
    x = torch.rand(2, 3, 72, 100) * 2 - 1
    x[1] = 0.9 + x[1] / 100  # nearly flat, where a careless variance loses its digits
    alone = torch.cat([network(picture[None]) for picture in x])
    assert (fast(x.to(device)).cpu() - alone).abs().max() * 127.5 < 0.1
