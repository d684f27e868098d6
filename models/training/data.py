"""Training pictures, and the batches drawn from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.imaging.codec import Pixels
from models.imaging.resize import resize, with_short_side
from models.networks.base import to_batch
from models.spec.base import Domain
from models.spec.requests import TrainRequest
from models.training.regions import RegionFinder

Sources = Mapping[Domain, Sequence[Callable[[], Pixels]]]


@dataclass(frozen=True)
class Batch:
    pictures: dict[Domain, Tensor]
    regions: dict[Domain, Tensor]  # N x 1 x H x W: 1 where the picture should change

    def parts(self, size: int | None) -> Iterator[tuple["Batch", float]]:
        """Smaller batches, each with its share of this one."""
        total = len(self.pictures["A"])
        size = size or total
        for start in range(0, total, size):
            pictures, regions = (
                {domain: tensor[start : start + size] for domain, tensor in field.items()}
                for field in (self.pictures, self.regions)
            )
            yield Batch(pictures, regions), len(pictures["A"]) / total


class TrainingData:
    """Prepares each picture when it is first drawn and keeps it on disk.

    So training starts at once, and memory does not grow with the data set. A batch depends only
    on the seed and the step, so a resumed job sees what an unbroken one would.
    """

    def __init__(
        self, sources: Sources, request: TrainRequest, scratch: Path, device: torch.device
    ) -> None:
        self.finder: RegionFinder | None = None
        self._sources, self._request, self._scratch = sources, request, scratch
        self._options, self._device = request.resolved_options(), device

    def sample(self, domain: Domain, count: int) -> list[Pixels]:
        """Up to `count` whole pictures, spread evenly over the domain."""
        total = len(self._sources[domain])
        indices = np.linspace(0, total - 1, min(count, total)).round().astype(int)
        return [self._picture(domain, index) for index in indices]

    def batch(self, step: int) -> Batch:
        size, batch = self._options.batch_size, Batch({}, {})
        for number, domain in enumerate(self._sources):
            random = np.random.default_rng([self._request.seed, number, step])
            windows = []
            for draw in range(step * size, (step + 1) * size):
                total = len(self._sources[domain])
                order = _shuffled(total, self._request.seed, number, draw // total)
                windows.append(self._window(domain, order[draw % total], random))
            pictures, regions = (np.stack(part) for part in zip(*windows, strict=True))
            batch.pictures[domain] = to_batch(pictures, self._device)
            batch.regions[domain] = torch.from_numpy(regions).to(self._device)[:, None] / 255
        return batch

    def _window(
        self, domain: Domain, index: int, random: np.random.Generator
    ) -> tuple[Pixels, Pixels]:
        picture, crop = self._picture(domain, index), self._options.crop
        room = np.array(picture.shape[:2]) - crop
        corner = random.integers(room + 1)
        region = np.broadcast_to(np.uint8(255), picture.shape[:2])
        if self.finder:
            find = partial(self.finder.find, domain, picture)
            region = self._cached(f"{domain}{index}-region", find)
            inside = np.argwhere(region[::8, ::8] > 127)
            # Mostly on the object; the rest teaches the mask what to leave alone.
            if len(inside) and random.random() < 0.85:
                corner = np.clip(random.choice(inside) * 8 - crop // 2, 0, room)
        window = np.s_[corner[0] : corner[0] + crop, corner[1] : corner[1] + crop]
        mirror = -1 if self._options.flip and random.random() < 0.5 else 1
        return picture[window][:, ::mirror], region[window][:, ::mirror]

    def _picture(self, domain: Domain, index: int) -> Pixels:
        def prepare() -> Pixels:
            pixels = self._sources[domain][index]()
            side = round(self._request.size * self._options.zoom)
            if self._request.scale == "native":
                side = max(min(pixels.shape[:2]), self._options.crop)
            return resize(pixels, with_short_side(pixels.shape[:2], side))

        return self._cached(f"{domain}{index}", prepare)

    def _cached(self, name: str, make: Callable[[], Pixels]) -> Pixels:
        path = self._scratch / f"{name}.npy"
        if not path.exists():
            np.save(path, make())
        pixels: Pixels = np.load(path, mmap_mode="r")
        return pixels


@lru_cache(maxsize=4)
def _shuffled(total: int, seed: int, domain_number: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, domain_number, epoch, total]).permutation(total)
