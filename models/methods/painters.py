"""Fit the fast recipe's pretrained parts to the data, before the first step."""

import torch
from torch import Tensor

from models.imaging.levels import with_bands
from models.networks.batches import with_channels
from models.networks.encoder import Encoder
from models.networks.painter import Painter
from models.spec.base import Domain, other
from models.training.data import Batch
from models.training.palette import find_palette
from models.training.pictures import Pictures
from models.training.plan import SAMPLE_PICTURES

PALETTE_FITS_LEVELS = 4


def calibrate(encoder: Encoder, samples: list[Batch], domain: Domain, redrawn: bool) -> None:
    """`domain` is the one that it mostly sees."""
    if redrawn:
        pictures = torch.cat([sample.pictures[domain] for sample in samples])
        encoder.stretch_colours(pictures)
    else:
        both = (x for sample in samples[::2] for x in sample.pictures.values())
        pictures = torch.cat([with_channels(x, 3) for x in both])
    encoder.calibrate(pictures)


def start(
    painter: Painter, pictures: Pictures, samples: list[Batch], source: Domain, continued: bool
) -> None:
    if len(painter.palette):
        drawings = pictures.sample(other(source), 2 * SAMPLE_PICTURES)
        drawings = [with_bands(drawing, painter.spec.out_channels) for drawing in drawings]
        colours, shares, _ = find_palette(drawings, len(painter.palette))
        off = torch.cdist(colours, (painter.palette.cpu() + 1) * 127.5).amin(1)
        # A model that goes on to drawings in other colours cannot keep its palette.
        if not continued or (off * shares).sum() > PALETTE_FITS_LEVELS:
            painter.start_with(colours / 127.5 - 1, shares)
    elif not continued:
        masked = torch.cat([sample.regions[source] for sample in samples]).mean()
        own, wanted = _mean_colour(samples, source), _mean_colour(samples, other(source))
        painter.start_near(own, wanted, masked)


def _mean_colour(samples: list[Batch], domain: Domain) -> Tensor:
    pictures = torch.cat([sample.pictures[domain] for sample in samples])
    regions = torch.cat([sample.regions[domain] for sample in samples])
    return (pictures * regions).mean((0, 2, 3)) / regions.mean().clamp(min=1e-3)
