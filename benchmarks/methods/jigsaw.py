"""DeshuffleGAN on zebras, with and without its puzzle."""

import io
import tempfile
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from benchmarks.commands import zorse
from benchmarks.methods.jobs import Row, Scores, public_files, trained
from models.evaluation.distances import frechet_distance, margin
from models.evaluation.features import Inception
from models.evaluation.report import spread
from models.imaging.resize import resize
from models.networks.backbones import Backbones
from models.networks.base import best_device

SIDE, PICTURES, STEPS = 64, 500, 2000


def _features(files: Iterable[Path | io.BytesIO]) -> Tensor:
    inception = Inception(Backbones(), best_device())
    pictures = (np.asarray(Image.open(file).convert("RGB")) for file in files)
    return torch.stack([inception(resize(pixels, (SIDE, SIDE))) for pixels in pictures])


@cache
def _real() -> Tensor:
    """Training zebras, as is usual for a GAN: the test set has only 140."""
    files = spread(list(public_files("horse2zebra", "trainB")), PICTURES)
    return _features(io.BytesIO(content) for _, content in files)


def zebras(objective: str, puzzle: bool, name: str, seed: int) -> Scores:
    flags = f"--method=deshufflegan --variant={objective} --size={SIDE} --steps={STEPS}"
    trained(name, "horse2zebra", flags, seed, **({} if puzzle else {"deshuffle": 0}))
    with tempfile.TemporaryDirectory() as folder:
        zorse("generate", folder, "--model", name, f"--count={PICTURES}")
        sets = _features(sorted(Path(folder).iterdir())), _real()
    return {
        "fid": round(frechet_distance(*sets), 1),
        "margin": round(margin(frechet_distance, *sets), 1),
    }


ROWS: dict[str, Row] = {
    f"zebras-{objective}-{'puzzle' if puzzle else 'plain'}": partial(zebras, objective, puzzle)
    for objective in ("rasgan", "ralsgan", "rahinge")
    for puzzle in (False, True)
}
