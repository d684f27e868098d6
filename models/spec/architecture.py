"""Everything needed to rebuild a generator before its weights are loaded."""

from typing import Annotated, Literal

from pydantic import Field

from models.spec.base import Spec

Width = Annotated[int, Field(ge=1, le=4096)]
Depth = Annotated[int, Field(ge=0, le=16)]


class _Generator(Spec):
    in_channels: Literal[1, 3] = 3
    out_channels: Literal[1, 3] = 3


class ResNetSpec(_Generator):
    """The CycleGAN generator, with the variations of GcGAN, CUT and GAN Compression."""

    family: Literal["resnet"] = "resnet"
    stem: Width
    down: tuple[Width, Width]
    blocks: list[Width] = Field(max_length=64, description="The inner width of each block.")
    up: tuple[Width, Width]
    affine: bool = False
    separable: bool = False
    antialias_down: bool = False
    antialias_up: bool = False


class UNetSpec(_Generator):
    """The pix2pix generator."""

    family: Literal["unet"] = "unet"
    widths: list[Width] = Field(min_length=3, max_length=10)
    affine: bool = False


class DigitSpec(_Generator):
    """The 32 px generator of GcGAN and DistanceGAN."""

    family: Literal["digit"] = "digit"
    width: Width


class PainterSpec(_Generator):
    """The fast recipe's generator: a pretrained encoder and a small decoder."""

    family: Literal["painter"] = "painter"
    widths: tuple[Width, Width, Width, Width] = (96, 64, 48, 24)
    blocks: tuple[Depth, Depth, Depth, Depth] = (2, 2, 1, 1)
    grain: int = Field(4, ge=0, le=64, description="Channels of stored noise.")
    palette: int = Field(0, ge=0, le=256, description="Colours to draw with; 0 paints freely.")


Architecture = Annotated[
    ResNetSpec | UNetSpec | DigitSpec | PainterSpec, Field(discriminator="family")
]
