import copy

import pytest
import torch

from models.networks import build_generator
from models.networks.discriminators import patch_discriminator
from models.networks.layers import half_dropped
from models.spec.architecture import PainterSpec, ResNetSpec, UNetSpec

NETWORKS = {
    "resnet": lambda: build_generator(ResNetSpec(stem=4, down=(8, 16), blocks=[16], up=(8, 4))),
    "unet": lambda: build_generator(UNetSpec(widths=[4, 8, 8], affine=True)),
    "painter": lambda: build_generator(PainterSpec()),
    "patchgan": lambda: patch_discriminator(3, 8, 2),
}


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_do_not_depend_on_memory_layout(name, batch):
    network, x = NETWORKS[name](), torch.rand(batch, 3, 32, 32) - 0.5

    def gradient(layout):
        ours = copy.deepcopy(network).to(memory_format=layout)
        start = x.clone(memory_format=layout).requires_grad_()
        return torch.autograd.grad(ours(start).square().sum(), start)[0]

    plain = gradient(torch.contiguous_format)
    assert (gradient(torch.channels_last) - plain).norm() < 1e-2 * plain.norm()


def test_dropout_doubles_an_independent_half():
    dropped = half_dropped(torch.ones(3, 8, 65, 67))
    assert dropped.unique().tolist() == [0, 2]
    assert (dropped.mean((0, 2, 3)) - 1).abs().max() < 0.04
    assert (dropped[:, 1:] * dropped[:, :-1]).mean() == pytest.approx(1, abs=0.03)
