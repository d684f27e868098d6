"""Discriminators. Each returns a map of logits, one per patch."""

import math
from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from models.networks.layers import InstanceNorm, outputs_of
from models.networks.resnet import BlurDown
from models.spec.options import Norm, TranslationOptions


class Critic(nn.Sequential):
    """Layers that each end in a leaky ReLU, and then a head."""

    def activations(self, x: Tensor) -> list[Tensor]:
        return outputs_of(nn.LeakyReLU, self, x)

    @property
    def hidden_channels(self) -> int:
        head = self[-1]
        assert isinstance(head, nn.Conv2d)
        return head.in_channels


def _unit(conv: nn.Conv2d, norm: Norm, first: bool, slope: float = 0.2) -> list[nn.Module]:
    layers: list[nn.Module] = [spectral_norm(conv) if norm == "spectral" else conv]
    if norm == "batch" and not first:
        conv.bias = None
        layers.append(nn.BatchNorm2d(conv.out_channels))
    elif norm in ("instance", "affine") and not first:
        layers.append(InstanceNorm(conv.out_channels, affine=norm == "affine"))
    return [*layers, nn.LeakyReLU(slope)]


def patch_discriminator(
    channels: int, width: int, layers: int, norm: Norm = "instance", antialiased: bool = False
) -> Critic:
    """PatchGAN. Three halving layers make the published one, which sees 70x70 px."""
    network, widths = Critic(), [width * min(2**layer, 8) for layer in range(layers + 1)]
    for layer, (inputs, outputs) in enumerate(pairwise((channels, *widths))):
        stride = 2 if layer < layers and not antialiased else 1
        network.extend(_unit(nn.Conv2d(inputs, outputs, 4, stride, 1), norm, first=not layer))
        if layer < layers and antialiased:
            network.append(BlurDown())
    return network.append(nn.Conv2d(widths[-1], 1, 4, 1, 1))


def halving_discriminator(
    widths: Sequence[int], side: int, norm: Norm, slope: float = 0.2
) -> Critic:
    """That of DCGAN, DiscoGAN and the digit networks. `widths` starts with the input's channels."""
    network = Critic()
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        conv = nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False)
        network.extend(_unit(conv, norm, not layer, slope))
    head = nn.Conv2d(widths[-1], 1, min(4, side >> (len(widths) - 1)), bias=False)
    return network.append(spectral_norm(head) if norm == "spectral" else head)


def dual_discriminator(
    channels: int, width: int, window: tuple[int, int], norm: Norm, patches: bool
) -> Critic:
    # Fewer than the published five layers on a small window, which a norm needs 2x2 of.
    layers = min(5, min(window).bit_length() - 2)
    network, widths = Critic(), [width * min(2**layer, 8) for layer in range(layers)]
    for layer, (inputs, outputs) in enumerate(pairwise((channels, *widths))):
        kernel = 3 if layer else 5
        network.extend(_unit(nn.Conv2d(inputs, outputs, kernel, 2, kernel // 2), norm, not layer))
    if patches:
        return network.append(nn.Conv2d(widths[-1], 1, 3, 2, 1))
    rows, columns = (math.ceil(side / 2**layers) for side in window)
    return network.append(nn.Conv2d(widths[-1], 1, (rows, columns)))  # a linear output


def build_discriminator(options: TranslationOptions, channels: int) -> Critic:
    kind, width, norm = (
        options.discriminator,
        options.discriminator_width,
        options.discriminator_norm,
    )
    if kind in ("patch", "antialiased"):
        return patch_discriminator(
            channels, width, options.discriminator_layers, norm, kind == "antialiased"
        )
    if kind in ("dual", "dual-patch"):
        return dual_discriminator(channels, width, options.window, norm, kind == "dual-patch")
    layers, slope = (4, 0.2) if kind == "disco" else (3, 0.05)
    widths = [channels, *(width * 2**layer for layer in range(layers))]
    return halving_discriminator(widths, min(options.window), norm, slope)


def feature_head(channels: int, width: int = 64) -> nn.Sequential:
    """A small judge of one level of pretrained features."""
    return nn.Sequential(
        spectral_norm(nn.Conv2d(channels, width, 1)),
        nn.LeakyReLU(0.2),
        spectral_norm(nn.Conv2d(width, width, 3, 1, 1)),
        nn.LeakyReLU(0.2),
        spectral_norm(nn.Conv2d(width, 1, 1)),
    )


def logit_discriminator(classes: int, per_pixel: bool) -> nn.Sequential:
    """CyCADA's judge of a task network's logits. It gives two: target, then source."""
    if not per_pixel:
        return nn.Sequential(
            nn.Linear(classes, 500), nn.ReLU(), nn.Linear(500, 500), nn.ReLU(), nn.Linear(500, 2)
        )
    return nn.Sequential(
        *(nn.Conv2d(classes, 512, 1), nn.Dropout2d(0.5), nn.ReLU()),
        *(nn.Conv2d(512, 256, 1), nn.Dropout2d(0.5), nn.ReLU()),
        nn.Conv2d(256, 2, 1),
    )
