"""Draw samples from a noise-driven model."""

import io
import math
import zipfile
from collections.abc import Sequence

import numpy as np
import torch

from models.errors import TooLarge
from models.imaging.encoding import encode
from models.imaging.kinds import usual_suffix
from models.imaging.levels import as_rgb
from models.imaging.picture import Picture, Pixels
from models.inference.engine import inferring
from models.inference.values import stored
from models.networks.base import Sampler
from models.spec.architecture import CODER_PX, DcganSpec
from models.spec.card import Card
from models.spec.requests import GenerateRequest

BATCH = 16
MAX_PIXELS = 4096 * 4096


def draw(sampler: Sampler, seed: int, count: int) -> list[Pixels]:
    """For each domain that it draws, count x height x width x channels of unrounded levels."""
    device, random = next(sampler.parameters()).device, torch.Generator().manual_seed(seed)
    batches = []
    with inferring():
        # Always whole batches, so that a sample is the same to the bit whatever the count.
        for _ in range(math.ceil(count / BATCH)):
            drawn = torch.stack(sampler.sample(sampler.noise(BATCH, random).to(device)))
            levels = (drawn + 1) * 127.5
            batches.append(levels.permute(0, 1, 3, 4, 2).cpu().numpy())
    return list(np.concatenate(batches, 1)[:, :count])


def generate(sampler: Sampler, card: Card, request: GenerateRequest) -> bytes:
    side = sampler.spec.side if isinstance(sampler.spec, DcganSpec) else CODER_PX
    if request.count > (most := MAX_PIXELS // side**2):
        raise TooLarge(f"This model draws at most {most} samples at a time. Lower count.")
    drawn = draw(sampler, request.seed, request.count)
    bands = card.reads if request.domain == card.source else card.writes
    if request.domain != "both":
        drawn = [drawn[0 if request.domain == card.source else -1]]
    samples = list(np.concatenate(drawn, 2))
    if request.format == "png":
        return encode(Picture(sheet(samples)))
    buffer, format = io.BytesIO(), card.needed_format or "png"
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, sample in enumerate(samples):
            name = f"{request.seed}-{number:04}{usual_suffix(format)}"
            picture = Picture(stored(sample, bands), format=format)
            archive.writestr(zipfile.ZipInfo(name), encode(picture))
    return buffer.getvalue()


def sheet(samples: Sequence[Pixels]) -> Pixels:
    """In RGB, by rows, as nearly square as can be. Cells left over are white."""
    columns = math.ceil(math.sqrt(len(samples)))
    cells = list(map(as_rgb, samples))
    cells += [np.full_like(cells[0], 255)] * (-len(cells) % columns)
    return np.vstack([np.hstack(cells[n : n + columns]) for n in range(0, len(cells), columns)])
