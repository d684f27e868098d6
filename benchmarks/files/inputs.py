"""What the parts share: large pictures made of real ones, and commands measured from outside."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import torch

from models.imaging.raster import Array
from models.imaging.resize import resize
from models.inference.importing import import_model
from models.inference.machine import Machine
from models.inference.translator import Translator
from models.networks.base import Generator
from models.spec.requests import ImportRequest
from tests import originals
from tests.samples import opened, public_data, unzipped
from tests.servers import ZORSE, environment

PUBLISHED = "gan_compression_horse2zebra.pth"


def pictures(archive: str, folder: str) -> list[Array]:
    files = sorted(unzipped(public_data(archive).read_bytes()).items())
    return [np.array(opened(c).convert("RGB")) for name, c in files if f"{folder}/" in name and c]


def grainy(pixels: Array, shape: tuple[int, int]) -> Array:
    """Enlarged, and with grain, so that it costs as much to decode and encode as a photo."""
    grain = np.random.default_rng(0).standard_normal((*shape, 1), np.float32)
    return np.clip(resize(pixels, shape) + 5 * grain, 0, 255).astype(np.uint8)


def patchwork(tiles: list[Array], side: int) -> Array:
    across = -(-side // len(tiles[0]))
    chosen = np.random.default_rng(side).integers(len(tiles), size=(across, across))
    return np.vstack([np.hstack([tiles[n] for n in row]) for row in chosen])[:side, :side]


def checkpoints(folder: Path) -> dict[str, Path]:
    """The first two have the published sizes and random weights."""
    torch.manual_seed(0)
    networks = {"ResNet-9": originals.resnet(64, 9), "U-Net-256": originals.unet(64, 8)}
    for name, network in networks.items():
        (folder / name).write_bytes(originals.pth(network.state_dict()))
    return {name: folder / name for name in networks} | {"GAN Compression": public_data(PUBLISHED)}


def translator_of(path: Path, tile_px: int | None = None) -> Translator:
    network, card = import_model(path, ImportRequest())
    assert isinstance(network, Generator)
    return Translator(network, card, Machine(tile_px))


def measured(folder: Path, *arguments: object) -> tuple[float, float]:
    """A command's seconds, and the most gigabytes that its processes held together."""
    started, peak = time.perf_counter(), 0
    command = [ZORSE, *map(str, arguments)]
    with subprocess.Popen(command, env=environment(folder), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _resident(process.pid))
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - started, peak / 1e9


def _resident(pid: int) -> int:
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # It has just ended.
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(
        map(_resident, map(int, " ".join(lists).split()))
    )
