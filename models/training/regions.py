"""Find, without labels, the object that differs between two domains.

DINOv2 patch features split each domain in two. Where one part is an object on a background that
both domains share, training confines its losses to that object. DINOv2 is in no loss itself.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from models.imaging.codec import Pixels
from models.imaging.resize import resize, with_short_side
from models.networks.base import to_batch
from models.spec.base import Domain
from models.spec.requests import other
from models.training.backbones import imagenet_colours, pretrained_region_finder
from models.training.precision import autocast

PATCH_PX = 14
GRID = 20  # patches along the short side
REFINE_PX = 256
SAMPLE_PICTURES = 48  # per domain; with 12 the verdict still depends on the draw


class RegionFinder:
    def __init__(self, samples: Mapping[Domain, Sequence[Pixels]], device: torch.device) -> None:
        self._device = device
        self._network = pretrained_region_finder().to(device)
        self._colours = imagenet_colours().to(device)
        grids = {domain: [self._patches(p) for p in samples[domain]] for domain in samples}
        patches = {d: torch.cat([grid.flatten(0, 1) for grid in grids[d]]) for d in grids}
        self._object: dict[Domain, Tensor] = {}
        self._background: dict[Domain, Tensor] = {}
        enclosed = True
        for domain, own in patches.items():
            side = _split(own, own.mean(0) - patches[other(domain)].mean(0))
            border = torch.cat([_border(grid) for grid in grids[domain]])
            # The background is the side that the pictures' borders belong to.
            if side[border].float().mean() > side[~border].float().mean():
                side = ~side
            enclosed &= bool(2 * side[border].float().mean() < side[~border].float().mean())
            self._object[domain] = own[side].mean(0).nan_to_num()
            self._background[domain] = own[~side].mean(0).nan_to_num()
        objects_apart = torch.dist(self._object["A"], self._object["B"])
        backgrounds_apart = torch.dist(self._background["A"], self._background["B"])
        self.found_object = enclosed and bool(objects_apart > backgrounds_apart)

    @torch.no_grad()
    def find(self, domain: Domain, pixels: Pixels) -> Pixels:
        """How surely each pixel is the object, from 0 to 255."""
        axis = self._object[domain] - self._background[domain]
        score = (self._patches(pixels) - self._background[domain]) @ axis / (axis @ axis + 1e-8)
        shape = pixels.shape[:2]
        small = resize(pixels, with_short_side(shape, min(REFINE_PX, *shape)))
        score = F.interpolate(score[None, None], small.shape[:2], mode="bicubic").clamp(0, 1)
        score = _follow_edges(score, to_batch(small[None], self._device).contiguous())
        # Above one half, because a patch that merely touches the object already resembles it.
        region = torch.sigmoid(30 * (score[0, 0] - 0.62))
        return resize((region * 255).round().byte().cpu().numpy(), shape)

    @torch.no_grad()
    def _patches(self, pixels: Pixels) -> Tensor:
        """Unit-length features, rows x columns x channels."""
        rows, columns = (min(n, 2 * GRID) for n in with_short_side(pixels.shape[:2], GRID))
        batch = to_batch(resize(pixels, (rows * PATCH_PX, columns * PATCH_PX))[None], self._device)
        with autocast(self._device):
            tokens = self._network.forward_features(self._colours(batch))
        return F.normalize(tokens[0, 1:].float(), dim=1).view(rows, columns, -1)


def _split(patches: Tensor, direction: Tensor) -> Tensor:
    """Two-means clustering, started from a cut across `direction`."""
    score = patches @ direction
    side = score > score.mean()
    for _ in range(8):
        first, second = patches[side].mean(0), patches[~side].mean(0)
        side = (patches - (first + second) / 2) @ (first - second) > 0
    return side


def _border(grid: Tensor) -> Tensor:
    border = torch.ones(grid.shape[:2], dtype=torch.bool, device=grid.device)
    border[1:-1, 1:-1] = False
    return border.flatten()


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
