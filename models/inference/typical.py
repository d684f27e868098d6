"""Choose the tiles whose statistics stand for those of a whole scan."""

import numpy as np

from models.imaging.raster import Array


def look(levels: Array) -> Array:
    """A tile's colour, contrast and grain."""
    sample = levels[::4].astype(np.float32)
    grain = np.abs(np.diff(sample, axis=1, prepend=sample[:, :1]))
    return np.concatenate([sample.mean((0, 1)), sample.std((0, 1)), 4 * grain.mean((0, 1))])


def representatives(looks: Array, count: int) -> dict[int, int]:
    """Typical tiles, with the number that each stands for. By chance alone, all might be blank."""

    def distances(centres: Array) -> Array:
        return np.stack([np.linalg.norm(looks - centre, axis=1) for centre in centres])

    centres, gaps = [], distances(looks.mean(0)[None])[0]
    for _ in range(count):
        centres.append(looks[gaps.argmax()])
        gaps = np.minimum(gaps, distances(centres[-1][None])[0])
    for _ in range(10):
        groups = np.unique(distances(np.array(centres)).argmin(0), return_inverse=True)[1]
        centres = [looks[groups == group].mean(0) for group in range(groups.max() + 1)]
    own = np.where(groups == np.arange(len(centres))[:, None], distances(np.array(centres)), np.inf)
    return dict(sorted(zip(own.argmin(1).tolist(), np.bincount(groups).tolist(), strict=True)))
