"""A network in training as a model that serves, and pictures of what it does."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from models.imaging.picture import Pixels
from models.inference.translator import Translator
from models.networks.base import Generator, Network
from models.networks.painter import Painter
from models.spec.base import DEFAULT_SIZE
from models.spec.card import Card
from models.spec.requests import Serving


@dataclass(frozen=True)
class SavedModel:
    card: Card
    content: bytes


def frozen[Kind: Network](network: Kind) -> Kind:
    """A copy, as it will be stored."""
    copy = deepcopy(network).eval().requires_grad_(False)
    if isinstance(copy, Painter):  # Half precision halves its file, and costs under a level.
        for weight in copy.parameters():
            weight.copy_(weight.half())
    return copy


def translate_all(generator: Generator, pictures: Sequence[Pixels]) -> list[Pixels]:
    """Through the code that serves. The pictures are at the working size, where scales agree."""
    card = Card(architecture=generator.spec, scale="native", size=DEFAULT_SIZE)
    translator = Translator(frozen(generator), card)
    return [translator.translate_pixels(picture, Serving()) for picture in pictures]
