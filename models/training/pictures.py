"""A job's pictures at their working size: those it trains on, and those it holds out."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from models.evaluation import MIN_PICTURES
from models.evaluation.report import spread
from models.imaging.codec import Pixels, Reader
from models.imaging.resize import resize, with_short_side
from models.spec.base import Domain
from models.spec.requests import TrainRequest

# In a job that uses pairs, the two sequences are in the same order.
Sources = Mapping[Domain, Sequence[Reader]]
MAX_HELD_OUT_SHARE = 0.1


class Pictures:
    """Prepares each picture when it is first read and keeps it on disk.

    So training starts at once, and memory does not grow with the data set.
    """

    def __init__(self, sources: Sources, request: TrainRequest, scratch: Path) -> None:
        self._sources, self._request, self._scratch = sources, request, scratch
        self._options, self.paired = request.resolved_options(), request.uses_pairs()
        self.held_out: dict[Domain, list[int]] = {}
        self.training: dict[Domain, list[int]] = {}
        for domain, readers in sources.items():
            count = min(self._options.held_out, int(len(readers) * MAX_HELD_OUT_SHARE))
            scored = self.paired or domain in request.outputs().values()
            held = spread(range(len(readers)), count) if scored and count >= MIN_PICTURES else []
            self.held_out[domain] = held
            self.training[domain] = sorted(set(range(len(readers))) - set(held))

    def sample(self, domain: Domain, count: int) -> list[Pixels]:
        """Up to `count` whole training pictures, spread evenly over the domain."""
        return [self.read(domain, index) for index in spread(self.training[domain], count)]

    def read(self, domain: Domain, index: int) -> Pixels:
        def prepare() -> Pixels:
            pixels = self._sources[domain][index]()
            if self.paired and domain == "B":
                return resize(pixels, self.read("A", index).shape[:2])
            side = round(self._request.size * self._options.zoom)
            if self._request.scale == "native":
                side = max(min(pixels.shape[:2]), self._options.crop)
            return resize(pixels, with_short_side(pixels.shape[:2], side))

        return self.cached(f"{domain}{index}", prepare)

    def square(self, domain: Domain, index: int) -> Pixels:
        """The picture's middle, at the scale at which it would be served."""
        pixels, size = self.read(domain, index), self._request.size
        side = min(pixels.shape[:2])
        if self._request.scale == "native":
            side = size = min(side, size)
        top, left = (pixels.shape[0] - side) // 2, (pixels.shape[1] - side) // 2
        return resize(pixels[top : top + side, left : left + side], (size, size))

    def cached(self, name: str, make: Callable[[], Pixels]) -> Pixels:
        path = self._scratch / f"{name}.npy"
        if not path.exists():
            np.save(path, make())
        pixels: Pixels = np.load(path, mmap_mode="r")
        return pixels
