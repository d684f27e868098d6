"""Sharpen a coarse map of an object to its silhouette. Paint beyond that shows as a halo."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_BINS = 12  # per colour channel


def outline(score: Tensor, picture: Tensor) -> Tensor:
    """`score` is 1 x 1 x H x W and from 0 to 1, as is the result."""
    score = _follow_edges(_weigh_colours(score, picture), picture)
    # Above one half, because a patch that merely touches the object already resembles it.
    return torch.sigmoid(30 * (score - 0.66))


def _weigh_colours(score: Tensor, picture: Tensor) -> Tensor:
    """Lower the score of colours that are commoner around the object than in it."""
    red, green, blue = ((picture[0] + 1) / 2 * _BINS).long().clamp(max=_BINS - 1)
    bins = ((red * _BINS + green) * _BINS + blue).flatten()

    def commonness(where: Tensor) -> Tensor:
        counts = torch.bincount(bins, where.flatten(), _BINS**3)
        return (counts / (counts.sum() + 1))[bins].view_as(score) + 1e-4

    inside = (score > 0.62).float()
    own, around = commonness(inside), commonness(_grown(inside) * (score < 0.4))
    likely = F.avg_pool2d(own / (own + around), 3, 1, 1, count_include_pad=False)
    weighed = score * (1 + 1.3 * (likely - 0.6)).clamp(max=1.25)
    # Far inside the object, a highlight in the background's colour is still the object.
    return torch.maximum(weighed, 1 - _grown(1 - score))


def _grown(plane: Tensor) -> Tensor:
    """The largest value within about 16 px."""
    coarse = F.max_pool2d(F.avg_pool2d(plane, 4, ceil_mode=True), 9, 1, 4)
    return F.interpolate(coarse, plane.shape[2:], mode="bilinear")


def _follow_edges(score: Tensor, picture: Tensor) -> Tensor:
    """Average scores among nearby pixels of like colour, which pulls them to the silhouette."""
    reach, (height, width) = 12, picture.shape[2:]
    offsets = [
        (reach + dy * step, reach + dx * step)
        for step in (1, 3, 6, reach)
        for dy, dx in np.array(list(np.ndindex(3, 3))) - 1
        if dy or dx
    ]

    def neighbours(plane: Tensor) -> list[Tensor]:
        padded = F.pad(plane, (reach,) * 4, "replicate")
        return [padded[..., y : y + height, x : x + width] for y, x in offsets]

    distance = torch.stack([(n - picture).square().mean(1, True) for n in neighbours(picture)])
    weights = torch.softmax(-distance / (0.1 * distance.mean(0) + 1e-4), dim=0)
    for _ in range(5):
        total = torch.zeros_like(score)
        for weight, neighbour in zip(weights, neighbours(score), strict=True):
            total.addcmul_(weight, neighbour)
        score = total
    return score
