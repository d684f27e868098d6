"""Cut large pictures into windows that train as pictures of their own, without the blank ones."""

import base64
import math
import posixpath
from collections.abc import Iterator

import numpy as np

from models.imaging.raster import Array
from worker.datasets.entries import Cell, Entry, matches, share
from worker.datasets.layout import MASKS

LARGE_PX = 2048  # A picture with a longer side is cut.
PATCH_PX = 128  # the grain at which blank parts are noted
FLAT_SHARE = 0.01  # A patch is blank if it varies by less than this share of the value range.
FILLED_SHARE = 0.1  # A window is blank unless more of its patches have something in them.


def filled_patches(sample: Array, shown: Array, stride: int, value_range: float) -> str:
    """As packed bits. `sample` is every `stride`th pixel, and `shown` those that are not hidden."""
    side, rows = PATCH_PX // stride, []
    for top in range(0, len(sample), side):
        padding = (0, 0), (0, -sample.shape[1] % side)
        values = np.pad(sample[top : top + side], (*padding, (0, 0)), "edge").astype(np.float32)
        seen = np.pad(shown[top : top + side], padding, "edge").reshape(len(values), -1, side)
        spread = values.reshape(*seen.shape, -1).std((0, 2)).max(1)
        rows.append((spread > FLAT_SHARE * value_range) & (seen.mean((0, 2)) > 0.5))
    return base64.b64encode(np.packbits(rows).tobytes()).decode()


def _cells(entry: Entry, window_px: int) -> Iterator[Cell]:
    patches = [math.ceil(side / PATCH_PX) for side in entry["shape"]]
    bits = np.unpackbits(np.frombuffer(base64.b64decode(entry["filled"]), np.uint8))
    filled = bits[: math.prod(patches)].reshape(patches)
    rows, columns = (max(1, side // window_px) for side in entry["shape"])
    for row, column in np.ndindex(rows, columns):
        parts = map(share, entry["shape"], (row, column), (rows, columns), strict=True)
        under = tuple(slice(p.start // PATCH_PX, math.ceil(p.stop / PATCH_PX)) for p in parts)
        if filled[under].mean() > FILLED_SHARE:
            yield row, column, rows, columns


def cut(entries: list[Entry], window_px: int, paired: bool) -> list[Entry]:
    """A mask, and in a paired job a partner, is cut where its picture is."""
    leaders: dict[int, int] = {}
    for split in ("train", "test"):
        followed = [(split + "A", split + "B")] * paired
        for first, second in (*followed, *((split + d, split + d + MASKS) for d in "AB")):
            for one, follower in matches(entries, first, second):
                leaders[follower] = leaders.get(one, one)
    windows: list[Entry] = []
    for number, entry in enumerate(entries):
        leader = entries[leaders.get(number, number)]
        if "filled" not in leader:
            windows.append(entry)
            continue
        stem, suffix = posixpath.splitext(entry["name"])
        windows += [
            {**entry, "name": f"{stem}#{cell}{suffix}", "cell": cell}
            for cell in _cells(leader, window_px)
        ]
    return windows
