"""Recognise a generator from the order and shapes of its tensors.

Each family proposes the one architecture that these shapes could be. Filling that network then
checks every tensor, so a wrong guess is refused, never half loaded.
"""

import contextlib
import re
from itertools import pairwise

from pydantic import ValidationError

from models.inference.importing.layers import Layer, Mismatch, StateDict, fill, is_blur, read_layers
from models.networks import build_generator
from models.networks.base import Generator
from models.spec.architecture import DigitSpec, ResNetSpec, UNetSpec


class NotAGenerator(Exception):
    """The message says what the tensors appear to be."""

    def __init__(self, appearance: str, is_critic: bool = False) -> None:
        super().__init__(appearance)
        self.is_critic = is_critic


def recognise(tensors: StateDict) -> Generator:
    if any(re.search(r"\d+\.conv_block\.0\.weight$", key) for key in tensors):
        # The same shapes as the usual ResNet, but upstream's names show no padding layer.
        raise NotAGenerator("a ResNet generator with zero-padded blocks, which is not supported")
    # Converters sometimes sort the keys as text, which puts model.10 before model.4.
    for ordered in (tensors, dict(sorted(tensors.items(), key=lambda item: _position(item[0])))):
        for propose in (_resnet, _unet, _digit):
            with contextlib.suppress(Mismatch, ValidationError):
                layers = read_layers(ordered)
                generator = build_generator(propose(layers))
                fill(generator, layers)
                return generator.eval()
    raise _describe(tensors)


def _position(key: str) -> tuple[list[str], bool]:
    module, _, leaf = key.rpartition(".")
    return [part.zfill(8) for part in re.split(r"(\d+)", module)], leaf != "weight"


def _width(layer: Layer, axis: int = 0) -> int:
    return layer.weight.shape[axis]


def _resnet(layers: list[Layer]) -> ResNetSpec:
    if len(layers) < 8 or layers[0].kernel != 7:
        raise Mismatch
    stem, down1, down2, *inner, up1, up2, head = layers
    separable = _width(inner[0], 1) == 1
    blurs = [side for layer in layers for side in layer.blurs]
    if blurs not in ([], [3, 3], [4, 4], [3, 3, 4, 4]):
        raise Mismatch
    # A transposed convolution lists its inputs first.
    up_axis = 0 if 4 in blurs else 1
    return ResNetSpec.model_validate(
        {
            "in_channels": _width(stem, 1),
            "out_channels": _width(head),
            "stem": _width(stem),
            "down": (_width(down1), _width(down2)),
            "blocks": [_width(layer) for layer in (inner[1::4] if separable else inner[::2])],
            "up": (_width(up1, up_axis), _width(up2, up_axis)),
            "affine": any(layer.affine for layer in layers),
            "separable": separable,
            "antialias_down": 3 in blurs,
            "antialias_up": 4 in blurs,
        }
    )


def _unet(layers: list[Layer]) -> UNetSpec:
    if not layers or any(layer.kernel != 4 or layer.blurs for layer in layers):
        raise Mismatch
    return UNetSpec.model_validate(
        {
            "in_channels": _width(layers[0], 1),
            "out_channels": _width(layers[-1], 1),
            "widths": [_width(layer) for layer in layers[: len(layers) // 2]],
            "affine": any(layer.affine for layer in layers),
        }
    )


def _digit(layers: list[Layer]) -> DigitSpec:
    if [layer.kernel for layer in layers] != [4, 4, 3, 3, 4, 4]:
        raise Mismatch
    return DigitSpec.model_validate(
        {
            "in_channels": _width(layers[0], 1),
            "out_channels": _width(layers[-1], 1),
            "width": _width(layers[0]),
        }
    )


def _describe(tensors: StateDict) -> NotAGenerator:
    convs = [t.shape for t in tensors.values() if t.dim() == 4 and not is_blur(t)]
    linears = [t.shape for t in tensors.values() if t.dim() == 2]
    if len(convs) > 1 and not linears and convs[-1][0] == 1 and convs[0][2] != 7:
        return NotAGenerator("a discriminator, which judges pictures but makes none", True)
    if linears and not convs:
        return NotAGenerator("a fully connected network, such as CUT's net_F", True)
    if linears:
        return NotAGenerator(f"a classifier with {linears[-1][0]} outputs")
    if len(convs) >= 8 and convs[0][2] == convs[-1][2] == 7:
        if all(after[1] == before[0] for before, after in pairwise(convs)):
            return NotAGenerator(
                "a ResNet generator that upsamples by interpolation, of a kind its file omits"
            )
        return NotAGenerator("a ResNet generator with layers missing, added or changed")
    return NotAGenerator(f"an unknown network of {len(convs)} convolutions, {len(tensors)} tensors")
