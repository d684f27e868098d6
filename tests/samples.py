"""Pictures and data sets that the tests make for themselves."""

import io
import os
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw

# A paper-recipe job small enough to take a few milliseconds a step.
TINY_OPTIONS = {
    "width": 4,
    "blocks": 1,
    "discriminator_width": 4,
    "batch_size": 1,
    "dropout": False,
}


def scene(width=64, height=64, seed=0, colour="brown"):
    """A disc on a smooth, random background."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(60, 200, (5, 5, 3), dtype=np.uint8))
    image = coarse.resize((width, height), Image.Resampling.BICUBIC)
    x, y = random.uniform(0.2, 0.4, 2) * (width, height)
    ImageDraw.Draw(image).ellipse((x, y, x + width * 0.4, y + height * 0.4), colour)
    return image


def saved(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def levels_apart(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float))


def dataset_files(count=4):
    return {
        f"train{domain}/{number}.png": saved(scene(48, 40, number, colour))
        for domain, colour in (("A", "brown"), ("B", "white"))
        for number in range(count)
    }


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_tiff(values, **options):
    """Height x width x bands. Any but three are plain bands."""
    if values.ndim == 3 and values.shape[2] > 1:
        plain = {"photometric": "rgb" if values.shape[2] == 3 else "minisblack"}
        options = plain | {"planarconfig": "contig"} | options
    buffer = io.BytesIO()
    planar = options.get("planarconfig") == "separate"
    tifffile.imwrite(buffer, values.transpose(2, 0, 1) if planar else values.squeeze(), **options)
    return buffer.getvalue()


def from_tiff(content):
    return tifffile.imread(io.BytesIO(content))


def sensed(bands, seed=0, top=4095, size=(48, 40)):
    """A scene as a sensor with that many bands would store it, each band with its own range."""
    rgb = np.asarray(scene(*size, seed)) / 255
    return np.dstack([rgb[..., n % 3] * top / (1 + n) + 20 * n for n in range(bands)]).astype("u2")


def written(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def public_data(name):
    """A file that may not be redistributed, from ZORSE_TEST_DATA or beside the checkout."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    path = Path(os.environ.get("ZORSE_TEST_DATA", beside)) / name
    if not path.exists():
        pytest.skip(f"needs the public data file {name}; see docs/development.md")
    return path


def bar(right, seed, shifted=False):
    """A 16 px picture of a red bar in one half. Shifted, it is blue, with a red one on the left."""
    pixels = np.zeros((16, 16, 3), np.uint8)
    left, top = np.random.default_rng(seed).integers((3, 1), (5, 6)) + np.array([8 * right, 0])
    pixels[top : top + 9, left : left + 2, 2 * shifted] = 255
    if shifted:
        pixels[2:14, 2:6, 0] = 255
    return Image.fromarray(pixels)


def labelled_files(count):
    return {
        f"{split}{domain}/{label}/{number}.png": saved(
            bar(right, [number, *map(ord, split + domain)], domain == "B")
        )
        for split in ("train", "test")
        for domain in "AB"
        for right, label in enumerate(("left", "right"))
        for number in range(count)
    }


def masked_files(count=2):
    """The discs, with masks of 0 for the ground and 7 for the disc, and a row to ignore."""
    files = dataset_files(count)
    files |= {name.replace("train", "test"): content for name, content in files.items()}
    for name, content in list(files.items()):
        disc = np.isin(np.array(opened(content)).sum(2), (249, 765))
        mask = np.where(disc, 7, 0).astype(np.uint8)
        mask[0] = 255
        files[name.replace("/", "_masks/")] = saved(Image.fromarray(mask))
    return files
