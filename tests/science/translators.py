"""Translators to test with: one whose answer is known, and imported ones."""

import io

from models.imaging.picture import Limits
from models.inference.importing.families import recognise
from models.inference.machine import Machine
from models.inference.media import translate_file
from models.inference.translator import Translator
from models.networks.base import Generator
from models.networks.batches import with_channels
from models.spec.architecture import PainterSpec
from models.spec.bands import Bands
from models.spec.card import Card
from models.spec.requests import TranslateRequest


class Brighten(Generator):
    levels = 20

    def forward(self, x):
        assert x.shape[2] % self.multiple == x.shape[3] % self.multiple == 0
        assert x.abs().max() <= 1.5
        return with_channels(x, self.spec.out_channels) + self.levels / 127.5


def brightener(levels=20, source=None, target=None, tile_px=None):
    source, target = source or Bands.plain(), target or Bands.plain()
    network = Brighten(PainterSpec(in_channels=source.channels, out_channels=target.channels), 16)
    network.levels = levels
    bands = {"source_bands": source, "target_bands": target}
    card = Card(architecture=network.spec, scale="fit", size=32, **bands)
    return Translator(network, card, Machine(tile_px))


def imported(original, tile_px=None, size=64):
    network = recognise(original.state_dict())
    card = Card(architecture=network.spec, scale="resize", size=size)
    return Translator(network, card, Machine(tile_px))


def through(translator, content, limits=None, **fields):
    result, request = io.BytesIO(), TranslateRequest(**fields)
    translate_file(translator, io.BytesIO(content), result, request, limits or Limits())
    return result.getvalue()
