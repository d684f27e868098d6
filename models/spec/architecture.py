"""Everything needed to rebuild a network before its weights are loaded."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.spec.base import Channels, Spec, Use

Width = Annotated[int, Field(ge=1, le=4096)]
Depth = Annotated[int, Field(ge=0, le=16)]
Index = Annotated[int, Field(ge=0, le=255)]
CODER_PX = 28  # CoGAN and the BiGANs see and draw pictures of this side.
MAX_CLASSES = 10_000


class _Generator(Spec):
    in_channels: Channels = 3
    out_channels: Channels = 3

    @property
    def uses(self) -> list[Use]:
        return ["translate"]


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
    dropout: bool = False


class UNetSpec(_Generator):
    """The generator of pix2pix and DualGAN."""

    family: Literal["unet"] = "unet"
    widths: list[Width] = Field(min_length=3, max_length=10)
    affine: bool = False
    dropout: bool = False
    kernels: tuple[Literal[3, 4, 5], Literal[3, 4]] = (4, 4)  # the first, and the rest
    eps: float = Field(1e-5, gt=0, le=1)


class DigitSpec(_Generator):
    """The 32 px generator of GcGAN and DistanceGAN."""

    family: Literal["digit"] = "digit"
    width: Width
    noise: float = Field(0, ge=0, le=10, description="Shifts each picture's features in training.")


class DiscoSpec(_Generator):
    """The DiscoGAN generator."""

    family: Literal["disco"] = "disco"
    width: int = Field(ge=1, le=256)


class PainterSpec(_Generator):
    """The fast recipe's generator: a pretrained encoder and a small decoder."""

    family: Literal["painter"] = "painter"
    widths: tuple[Width, Width, Width, Width] = (96, 64, 48, 24)
    blocks: tuple[Depth, Depth, Depth, Depth] = (2, 2, 1, 1)
    grain: int = Field(4, ge=0, le=64, description="Channels of stored noise.")
    palette: int = Field(0, ge=0, le=256, description="Colours to draw with; 0 paints freely.")


class DcganSpec(Spec):
    """The DeshuffleGAN generator."""

    family: Literal["dcgan"] = "dcgan"
    out_channels: Channels = 3
    latent: Width
    width: int = Field(ge=1, le=256)
    side: Literal[16, 32, 64, 128, 256, 512]

    @property
    def uses(self) -> list[Use]:
        return ["generate"]


class _Coupled(_Generator):
    latent: Width
    width: Width
    reads: Literal[0, 1] = Field(0, description="0 is the job's source, and 1 its target.")

    @property
    def uses(self) -> list[Use]:
        return ["translate", "generate"]


class CoganSpec(_Coupled):
    """CoGAN's pair of generators."""

    family: Literal["cogan"] = "cogan"
    width: int = Field(ge=1, le=256)


class CoderSpec(_Coupled):
    """A BiGAN's encoder, with one decoder or with one per domain."""

    family: Literal["coder"] = "coder"
    style: Literal["bigan", "dense", "conv"]
    decoders: Literal[1, 2]
    bank: int = Field(0, ge=0, le=100_000, description="Stored codes of the other domain.")
    neighbours: int = Field(0, ge=0, le=100, description="How many of them are mixed.")

    @property
    def uses(self) -> list[Use]:
        return super().uses if self.decoders == 2 else ["generate"]


class _Task(Spec):
    in_channels: Channels = 3
    classes: list[str] = Field(min_length=1, max_length=MAX_CLASSES)
    resampling: Literal["bicubic", "bilinear"] = "bicubic"

    @property
    def uses(self) -> list[Use]:
        return ["predict"]


class DigitTaskSpec(_Task):
    """CyCADA's two digit classifiers, and CoGAN's."""

    family: Literal["lenet", "dtn", "cogan-classifier"]


class CodeTaskSpec(_Task):
    """Classifies a BiGAN's codes: with a head, or by a vote of the stored ones."""

    family: Literal["code-classifier"] = "code-classifier"
    coder: CoderSpec


class PhotoTaskSpec(_Task):
    """A pretrained ResNet-18 with a new head."""

    family: Literal["classifier"] = "classifier"


class SegmenterSpec(_Task):
    """The same with a small decoder, which labels each pixel."""

    family: Literal["segmenter"] = "segmenter"
    indices: list[Index] = Field(description="Each class's value in a mask.")

    @model_validator(mode="after")
    def _an_index_per_class(self) -> Self:
        if len(self.indices) != len(self.classes):
            raise ValueError("give one index for each class")
        return self


# The generators that the translation objective trains.
_Translating = ResNetSpec | UNetSpec | DigitSpec | DiscoSpec | PainterSpec
Translating = Annotated[_Translating, Field(discriminator="family")]
GeneratorSpec = _Translating | CoganSpec | CoderSpec
TaskSpec = DigitTaskSpec | CodeTaskSpec | PhotoTaskSpec | SegmenterSpec
Architecture = Annotated[GeneratorSpec | DcganSpec | TaskSpec, Field(discriminator="family")]
