"""Networks, one file per family. Each is the single module used to train, serve and export."""

from models.networks.base import Generator
from models.networks.digit import DigitGenerator
from models.networks.painter import Painter
from models.networks.resnet import ResNetGenerator
from models.networks.unet import UNetGenerator
from models.spec.architecture import Architecture, DigitSpec, PainterSpec, ResNetSpec, UNetSpec


def build_generator(spec: Architecture) -> Generator:
    match spec:
        case ResNetSpec():
            return ResNetGenerator(spec)
        case UNetSpec():
            return UNetGenerator(spec)
        case DigitSpec():
            return DigitGenerator(spec)
        case PainterSpec():
            return Painter(spec)
