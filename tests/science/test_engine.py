import copy
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from models.inference.engine import inferring, optimise
from models.kernels.depthwise import DepthwiseConv
from models.kernels.direct import DirectConv
from models.kernels.geometry import axes_of, taps_first
from models.kernels.winograd_gradients import WinogradFunction
from models.kernels.winograd_layer import WinogradConv
from models.networks import build_generator
from models.networks.base import best_device
from models.spec.architecture import ResNetSpec
from models.training.engine import TILE, speed_up

SHAPES = [
    (2, 2),
    (4, 4),
    (5, 7),
    (68, 66),
    (130, 99),
    *np.random.default_rng(0).integers(2, 50, (8, 2)),
]


def assert_same_at_any_size(fast, conv, smallest=2, atol=1e-4):
    for shape in SHAPES:
        x = torch.randn(2, conv.in_channels, *np.maximum(shape, smallest))
        torch.testing.assert_close(fast(x), conv(x), atol=atol, rtol=0)


@pytest.mark.parametrize("channels", [(16, 48), (24, 56), (32, 128)], ids=str)
@pytest.mark.parametrize(
    ("make", "tile"),
    [
        (partial(nn.Conv2d, kernel_size=3, padding=1, padding_mode="reflect"), 8),
        (partial(nn.Conv2d, kernel_size=3, padding=1), 4),
        (partial(nn.Conv2d, kernel_size=3, stride=2, padding=1), 4),
        (partial(nn.ConvTranspose2d, kernel_size=3, stride=2, padding=1, output_padding=1), 4),
        (partial(nn.Conv2d, kernel_size=4, stride=2, padding=1), 4),
        (partial(nn.ConvTranspose2d, kernel_size=4, stride=2, padding=1), 4),
    ],
    ids=["reflecting", "plain", "halving", "doubling", "U-Net down", "U-Net up"],
)
@torch.no_grad()
def test_winograd_equals_convolution(make, tile, channels):
    conv = make(*channels)
    assert_same_at_any_size(WinogradConv(conv, tile), conv, atol=5e-4 if tile > 4 else 1e-4)


@pytest.mark.parametrize(
    "conv",
    [
        nn.Conv2d(3, 64, 7, 1, 3, padding_mode="reflect"),
        nn.Conv2d(5, 20, 7, 2, 3),
        nn.Conv2d(12, 24, 1, bias=False),
        nn.Conv2d(64, 128, 1, 2),
        nn.Conv2d(8, 96, 4, 2, 1),
        nn.ConvTranspose2d(7, 3, 4, 2, 1),
        nn.ConvTranspose2d(8, 40, 5, 2, 2, 1),
    ],
    ids=str,
)
@torch.no_grad()
def test_the_direct_kernel_equals_convolution(conv):
    assert_same_at_any_size(DirectConv.of(conv), conv, smallest=4)


@pytest.mark.parametrize("channels", [16, 56])
@torch.no_grad()
def test_the_depthwise_kernel_equals_convolution(channels):
    conv = nn.Conv2d(
        channels, channels, 3, 1, 1, groups=channels, bias=False, padding_mode="reflect"
    )
    assert_same_at_any_size(DepthwiseConv(conv), conv)


@inferring()
def test_the_engine_changes_nothing_visible_and_batches_do_not_mix():
    network = build_generator(ResNetSpec(stem=16, down=(32, 64), blocks=[64] * 9, up=(32, 16)))
    fast = optimise(copy.deepcopy(network), device := best_device())
    x = torch.rand(2, 3, 72, 100) * 2 - 1
    x[1] = 0.9 + x[1] / 100  # nearly flat, where a careless variance loses its digits
    alone = torch.cat([network(picture[None]) for picture in x])
    assert (fast(x.to(device)).cpu() - alone).abs().max() * 127.5 < 0.1


@pytest.mark.parametrize("shape", [(1, 3, 132, 148), (2, 3, 128, 128)], ids=str)
def test_training_layers_give_the_plain_gradients(shape):
    """Against float64, since a ReLU that rounds the other way upsets float32 just as much."""
    plain = build_generator(ResNetSpec(stem=64, down=(64, 128), blocks=[128], up=(64, 64)))
    exact, fast, x = copy.deepcopy(plain).double(), copy.deepcopy(plain), torch.randn(shape)
    speed_up(fast)

    def gradients(network, x):
        weights = [weight for weight in network.parameters() if weight.dim() > 1]
        return torch.autograd.grad((network(x.requires_grad_()) * x.detach()).mean(), [x, *weights])

    ours = gradients(fast, x)
    for found, right in zip(ours, gradients(exact, x.double()), strict=True):
        assert (found - right).norm() < 0.01 * right.norm()
    torch.testing.assert_close(gradients(fast, x), ours, rtol=0, atol=0)


@pytest.mark.parametrize(
    "conv",
    [
        nn.Conv2d(16, 32, 3, 1, 1, bias=False, padding_mode="reflect"),
        nn.Conv2d(32, 16, 3, 2, 1, bias=False),
        nn.ConvTranspose2d(16, 64, 3, 2, 1, 1, bias=False),
    ],
    ids=["reflecting", "halving", "doubling"],
)
def test_winograd_gradients_at_any_size(conv):
    for shape in [*SHAPES, (200, 190)]:
        x = torch.randn(2, conv.in_channels, *shape, requires_grad=True)
        outputs = conv(x), WinogradFunction.apply(x, taps_first(conv), axes_of(conv)[0], TILE)
        given = torch.randn_like(outputs[0])
        right, found = (torch.autograd.grad(y, [x, conv.weight], given) for y in outputs)
        assert all(
            (a - b).abs().max() < 1e-4 * a.abs().max() for a, b in zip(right, found, strict=True)
        )


def test_kernels_cached_by_different_processes_work_together_on_the_threads_asked_for(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    env |= {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2"}
    start = "import numba, numpy as np, torch; from models.kernels import norm"
    check = "assert numba.get_num_threads() == torch.get_num_threads() == 1"
    for call in ("moments_within(x, np.array([0, 0, 4, 4]))", "moments(x)", "moments(x)"):
        code = f"{start}; x = np.ones((4, 4, 3), 'f'); assert norm.{call}.mean[0] == 1; {check}"
        subprocess.run([sys.executable, "-c", code], env=env, check=True)
