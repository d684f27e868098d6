"""The batches drawn from the training pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.imaging.codec import Pixels
from models.imaging.resize import resize
from models.networks.base import to_batch
from models.spec.base import Domain
from models.spec.options import TranslationOptions
from models.training.pictures import Pictures
from models.training.regions import RegionFinder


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


@dataclass(frozen=True)
class TrainingData:
    """A batch depends only on the seed and the step, so a resumed job sees the same ones."""

    pictures: Pictures
    options: TranslationOptions
    seed: int
    device: torch.device
    finder: RegionFinder | None

    def batch(self, step: int) -> Batch:
        size, batch = self.options.batch_size, Batch({}, {})
        for number, (domain, indices) in enumerate(self.pictures.training.items()):
            stream = 0 if self.pictures.paired else number  # Partners get the same window.
            random = np.random.default_rng([self.seed, stream, step])
            windows = []
            for draw in range(step * size, (step + 1) * size):
                order = _shuffled(len(indices), self.seed, stream, draw // len(indices))
                windows.append(self._window(domain, indices[order[draw % len(indices)]], random))
            pictures, regions = (np.stack(part) for part in zip(*windows, strict=True))
            batch.pictures[domain] = to_batch(pictures, self.device)
            batch.regions[domain] = torch.from_numpy(regions).to(self.device)[:, None] / 255
        return batch

    def _window(self, domain: Domain, index: int, random: np.random.Generator) -> list[Pixels]:
        picture, crop = self.pictures.read(domain, index), self.options.crop
        side = min(round(crop * random.uniform(1, self.options.shrink)), *picture.shape[:2])
        room = np.array(picture.shape[:2]) - side
        corner = random.integers(room + 1)
        region = np.broadcast_to(np.uint8(255), picture.shape[:2])
        if self.finder:
            region, others = self._region(self.finder, domain, index)
            spots = np.argwhere(others[::8, ::8] > 100)
            # Things that could be taken for the object are rare, and teach the mask the most.
            if len(spots) < 0.03 * others.size / 64 or random.random() < 0.4:
                spots = np.argwhere(region[::8, ::8] > 127)
            # Some windows fall anywhere, which teaches the mask the background.
            if len(spots) and random.random() < 0.85:
                corner = np.clip(random.choice(spots) * 8 - side // 2, 0, room)
        window = np.s_[corner[0] : corner[0] + side, corner[1] : corner[1] + side]
        mirror = -1 if self.options.flip and random.random() < 0.5 else 1
        turns = int(random.integers(4)) if self.options.turn else 0
        planes = (resize(plane[window], (crop, crop)) for plane in (picture, region))
        return [np.rot90(plane[:, ::mirror], turns) for plane in planes]

    def _region(self, finder: RegionFinder, domain: Domain, index: int) -> Pixels:
        domain = "A" if self.pictures.paired else domain  # Partners share their object.
        find = partial(finder, domain, self.pictures.read(domain, index))
        return self.pictures.cached(f"{domain}{index}-region", find)


@lru_cache(maxsize=4)
def _shuffled(total: int, seed: int, stream: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, stream, epoch, total]).permutation(total)
