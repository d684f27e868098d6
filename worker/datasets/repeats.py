"""Find pictures that a data set holds twice."""

from collections.abc import Iterator, Sequence

import numpy as np

from worker.datasets.survey import THUMBNAIL_PX, Look

ALIKE_LEVELS = 3  # Thumbnails of a picture that was saved again, or resized, differ by less.
PLAIN_LEVELS = 48  # With less contrast than this, unrelated pictures could pass for each other.


def copies(looks: Sequence[Look]) -> Iterator[tuple[int, int]]:
    """The number of each picture that has an earlier one's pixels, with that of the earlier."""
    first: dict[bytes, int] = {}
    for number, look in enumerate(looks):
        if first.setdefault(look.digest, number) != number and not look.blank:
            yield number, first[look.digest]


def leaks(tests: Sequence[Look], training: Sequence[Look]) -> Iterator[tuple[int, int]]:
    """The number of each test picture that is also a training picture, with that of the latter."""
    exact = {look.digest: number for number, look in enumerate(training)}
    thumbnails = np.stack([look.thumbnail for look in training])
    # Sorted by one quarter's brightness and sifted by the others', so that few are compared.
    quarters = _quarters(thumbnails)
    order = np.argsort(quarters[:, 0])
    quarters = np.ascontiguousarray(quarters[order].T)
    for number, look in enumerate(tests):
        if look.digest in exact and not look.blank:
            yield number, exact[look.digest]
        elif np.ptp(look.thumbnail) >= PLAIN_LEVELS:
            own = _quarters(look.thumbnail[None])[0]
            near = slice(*np.searchsorted(quarters[0], (own[0] - 1.5, own[0] + 1.5)))
            found = order[near][(np.abs(quarters[:, near] - own[:, None]) <= 1.5).all(0)]
            apart = np.abs(thumbnails[found].astype(np.int16) - look.thumbnail).max((1, 2))
            if len(found) and apart.min() <= ALIKE_LEVELS:
                yield number, int(found[apart.argmin()])


def _quarters(thumbnails: np.ndarray) -> np.ndarray:
    half = THUMBNAIL_PX // 2
    means: np.ndarray = thumbnails.reshape(-1, 2, half, 2, half).mean((2, 4), dtype=np.float32)
    return means.reshape(-1, 4)
