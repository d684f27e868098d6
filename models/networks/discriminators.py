"""Discriminators. Each returns a map of logits, one per patch."""

from torch import nn
from torch.nn.utils.parametrizations import spectral_norm

from models.networks.base import InstanceNorm


def patch_discriminator(width: int, layers: int) -> nn.Sequential:
    """PatchGAN. Three halving layers make the published one, which sees 70x70 px."""
    network = nn.Sequential(nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2))
    inputs = width
    for layer in range(1, layers + 1):
        outputs = width * min(2**layer, 8)
        conv = nn.Conv2d(inputs, outputs, 4, 2 if layer < layers else 1, 1)
        network.extend([conv, InstanceNorm(outputs), nn.LeakyReLU(0.2)])
        inputs = outputs
    return network.append(nn.Conv2d(inputs, 1, 4, 1, 1))


def feature_head(channels: int, width: int = 64) -> nn.Sequential:
    """A small judge of one level of pretrained features."""
    return nn.Sequential(
        spectral_norm(nn.Conv2d(channels, width, 1)),
        nn.LeakyReLU(0.2),
        spectral_norm(nn.Conv2d(width, width, 3, 1, 1)),
        nn.LeakyReLU(0.2),
        spectral_norm(nn.Conv2d(width, 1, 1)),
    )
