"""A job's pictures at their working size: those it trains on, and those it holds out."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.evaluation import MIN_PICTURES
from models.evaluation.report import spread
from models.imaging.labels import Labels, Truth, resize_labels
from models.imaging.picture import Pixels, Reader
from models.imaging.resize import resize, with_short_side
from models.spec.base import Domain
from models.spec.options import TranslationOptions
from models.spec.training import TrainRequest

# In a job that uses pairs, the two sequences are in the same order.
Sources = Mapping[Domain, Sequence[Reader]]
MAX_HELD_OUT_SHARE = 0.1
# Opening a digit's file would take longer than training on it.
SMALL_BYTES, SMALL_TOTAL_BYTES = 2**14, 2**29


class Pictures:
    """Prepares each picture when it is first read and keeps it on disk.

    So training starts at once, and memory does not grow with the data set.
    """

    def __init__(
        self, sources: Sources, request: TrainRequest, scratch: Path, labels: Labels | None = None
    ) -> None:
        """`labels` are the source domain's. Training is never given those of the target."""
        self._sources, self._request, self._scratch = sources, request, scratch
        self._options, self.paired = request.resolved_options(), request.uses_pairs()
        self.labels, self.source = labels, request.source
        self._small: dict[str, Any] = {}
        self._small_bytes = 0
        self.held_out: dict[Domain, list[int]] = {}
        self.training: dict[Domain, list[int]] = {}
        wanted = self._options.held_out if isinstance(self._options, TranslationOptions) else 0
        translated = [output.domain for output in request.outputs().values()]
        for domain, readers in sources.items():
            count = min(wanted, int(len(readers) * MAX_HELD_OUT_SHARE))
            scored = self.paired or domain in translated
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
            if self._options.stretch:
                return resize(pixels, (side, side))
            if self._request.scale == "native":
                side = max(min(pixels.shape[:2]), min(self._options.window))
            return resize(pixels, with_short_side(pixels.shape[:2], side))

        return self.cached(f"{domain}{index}", prepare)

    def truth(self, index: int) -> Truth:
        """The class of a source picture, or its mask at the picture's working size."""
        assert self.labels
        read, shape = self.labels.truths[index], self.read(self.source, index).shape[:2]
        return self.cached(f"truth{index}", lambda: resize_labels(read(), shape))

    def square(self, domain: Domain, index: int) -> Pixels:
        """The picture's middle, at the scale at which it would be served."""
        pixels, size = self.read(domain, index), self._request.size
        side = min(pixels.shape[:2])
        if self._request.scale == "native":
            side = size = min(side, size)
        top, left = (pixels.shape[0] - side) // 2, (pixels.shape[1] - side) // 2
        return resize(pixels[top : top + side, left : left + side], (size, size))

    def cached[Array: NDArray[Any]](self, name: str, make: Callable[[], Array]) -> Array:
        array: Array | None = self._small.get(name)
        if array is not None:
            return array
        path = self._scratch / f"{name}.npy"
        if not path.exists():
            array = make()
            if array.nbytes <= SMALL_BYTES and self._small_bytes < SMALL_TOTAL_BYTES:
                self._small[name] = array
                self._small_bytes += array.nbytes
                return array
            np.save(path, array)
        stored: Array = np.load(path, mmap_mode="r")
        return stored
