"""The batches drawn from the training pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from models.imaging.labels import Truth, resize_labels
from models.imaging.picture import Pixels
from models.networks.batches import centred, with_channels
from models.spec.base import Domain
from models.spec.options import Options
from models.training.pictures import Pictures
from models.training.regions import RegionFinder

# Finding a picture's object costs about as much as a step, so such pictures join in gradually.
FIRST_PICTURES, DRAWS_PER_NEW = 64, 16


class Drawn(NamedTuple):
    pictures: Tensor
    regions: Tensor  # N x 1 x H x W: 1 where the picture should change
    labels: Tensor | None  # only for the source domain of a job that uses them


@dataclass(frozen=True)
class Batch:
    pictures: dict[Domain, Tensor]
    regions: dict[Domain, Tensor]
    labels: Tensor | None = None

    def parts(self, size: int | None) -> Iterator[tuple[Batch, float]]:
        """Smaller batches, each with its share of this one."""
        total = len(self.pictures["A"])
        size = size or total
        for start in range(0, total, size):
            pictures, regions = (
                {domain: tensor[start : start + size] for domain, tensor in field.items()}
                for field in (self.pictures, self.regions)
            )
            labels = None if self.labels is None else self.labels[start : start + size]
            yield Batch(pictures, regions, labels), len(pictures["A"]) / total


class _Window(NamedTuple):
    picture: Pixels
    region: Pixels | None
    truth: Truth | None


@dataclass(frozen=True)
class TrainingData:
    """A batch depends only on the seed and the step, so a resumed job sees the same ones."""

    pictures: Pictures
    options: Options
    seed: int
    device: torch.device
    finder: RegionFinder | None

    def batch(self, step: int, whole: bool = False) -> Batch:
        drawn = {domain: self.draw(domain, step, whole) for domain in self.pictures.training}
        return Batch(
            {domain: part.pictures for domain, part in drawn.items()},
            {domain: part.regions for domain, part in drawn.items()},
            drawn[self.pictures.source].labels,
        )

    def draw(self, domain: Domain, step: int, whole: bool = False) -> Drawn:
        """`whole` takes windows that are larger by the options' `zoom`."""
        size, indices = self.options.batch_size, self.pictures.training[domain]
        stream = int(domain == "B" and not self.pictures.paired)  # Partners get the same window.
        random, windows = np.random.default_rng([self.seed, stream, step]), []
        for draw in range(step * size, (step + 1) * size):
            epoch, place = divmod(draw, len(indices))
            if self.finder and (joined := FIRST_PICTURES + draw // DRAWS_PER_NEW) < len(indices):
                epoch, place = 0, int(random.integers(joined))
            index = indices[_shuffled(len(indices), self.seed, stream, epoch)[place]]
            windows.append(self._window(domain, index, random, whole))
        pictures, regions, truths = zip(*windows, strict=True)
        x = centred(self._fitted(pictures))
        return Drawn(
            with_channels(x, self.options.channels_of(domain)),
            self._fitted(regions) / 255 if self.finder else torch.ones_like(x[:, :1]),
            None if truths[0] is None else self._tensor(truths).long(),
        )

    def _tensor(self, arrays: Sequence[Pixels]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self.device, non_blocking=True)

    def _fitted(self, windows: Sequence[Pixels]) -> Tensor:
        """Levels at the size of a crop. The device resizes them, with `resize`'s filter."""
        if len({window.shape for window in windows}) > 1:
            return torch.cat([self._fitted([window]) for window in windows])
        x = self._tensor(windows).permute(0, 3, 1, 2).float()
        if x.shape[2:] == self.options.window:
            return x
        return F.interpolate(x, self.options.window, mode="bicubic", antialias=True).clamp_(0, 255)

    def _window(
        self, domain: Domain, index: int, random: np.random.Generator, whole: bool
    ) -> _Window:
        options, picture = self.options, self.pictures.read(domain, index)
        (height, width), crop = picture.shape[:2], options.window
        factor = random.uniform(1, options.shrink) * (options.zoom if whole else 1)
        factor = min(factor, height / crop[0], width / crop[1])
        rows, columns = (round(side * factor) for side in crop)
        room = height - rows, width - columns
        top, left = (int(random.integers(spare + 1)) if spare else 0 for spare in room)
        region = None
        if self.finder:
            region, others = self._region(self.finder, domain, index)
            spots = np.argwhere(others[::8, ::8] > 100)
            # Things that could be taken for the object are rare, and teach the mask the most.
            if len(spots) < 0.03 * others.size / 64 or random.random() < 0.4:
                spots = np.argwhere(region[::8, ::8] > 127)
            # Some windows fall anywhere, which teaches the mask the background.
            if len(spots) and random.random() < 0.85:
                spot = spots[random.choice(len(spots))] * 8
                top, left = np.clip(spot - (rows // 2, columns // 2), 0, room)
        window = np.s_[top : top + rows, left : left + columns]
        mirror = -1 if options.flip and random.random() < 0.5 else 1
        turns = int(random.integers(4)) if options.turn else 0

        def turned(plane: NDArray[Any]) -> NDArray[Any]:
            return np.rot90(plane[:, ::mirror], turns) if turns else plane[:, ::mirror]

        truth = None
        if self.pictures.labels and domain == self.pictures.source:
            truth = self.pictures.truth(index)
            truth = turned(resize_labels(truth[window], crop)) if truth.ndim else truth
        region = None if region is None else turned(region[window])[..., None]
        return _Window(turned(picture[window]), region, truth)

    def _region(self, finder: RegionFinder, domain: Domain, index: int) -> Pixels:
        domain = "A" if self.pictures.paired else domain  # Partners share their object.
        name = f"{domain}{index}-region"
        return self.pictures.cached(
            name, partial(finder, domain, name, self.pictures.read(domain, index))
        )


@lru_cache(maxsize=4)
def _shuffled(total: int, seed: int, stream: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, stream, epoch, total]).permutation(total)
