"""Find, without labels, the object that differs between two domains.

DINOv2 patch features split each domain in two. Where one part is an object on a background that
both domains share, training confines its losses to that object. DINOv2 is in no loss itself.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from models.imaging.levels import as_rgb
from models.imaging.picture import Pixels
from models.imaging.resize import resize, with_short_side
from models.networks.backbones import DINOV2_PATCH_PX, Backbones
from models.networks.batches import to_batch
from models.networks.encoder import imagenet_colours
from models.networks.precision import fast_dtype
from models.spec.base import Domain, other
from models.training.outline import outline

GRID = 20  # patches along the short side
REFINE_PX = 256
MOST_KNOWN = 20_000  # pictures, at about 3 kB each
Parts = dict[Domain, Tensor]  # the mean features of each domain's background and object


class Patches:
    def __init__(self, backbones: Backbones, device: torch.device) -> None:
        self.device, self._dtype = device, fast_dtype(device)
        self._network = backbones.dinov2(GRID).to(device, self._dtype)
        self._colours = imagenet_colours().to(device)

    @torch.no_grad()
    def __call__(self, pixels: Pixels) -> Tensor:
        """Unit-length features, rows x columns x channels."""
        rows, columns = (min(n, 2 * GRID) for n in with_short_side(pixels.shape[:2], GRID))
        small = resize(as_rgb(pixels), (rows * DINOV2_PATCH_PX, columns * DINOV2_PATCH_PX))
        batch = self._colours(to_batch(small[None], self.device))
        tokens = self._network.forward_features(batch.to(self._dtype))
        return F.normalize(tokens[0, 1:].float(), dim=1).view(rows, columns, -1)


def split_domains(grids: Mapping[Domain, Sequence[Tensor]]) -> tuple[Parts, bool]:
    """Each domain's two parts, and whether what differs between the domains is an object."""
    patches = {d: torch.cat([grid.flatten(0, 1) for grid in grids[d]]) for d in grids}
    parts: Parts = {}
    enclosed = True
    for domain, own in patches.items():
        side = _split(own, own.mean(0) - patches[other(domain)].mean(0))
        border = torch.cat([_border(grid) for grid in grids[domain]])
        # The background is the side that the pictures' borders belong to.
        if side[border].float().mean() > side[~border].float().mean():
            side = ~side
        enclosed &= bool(2 * side[border].float().mean() < side[~border].float().mean())
        parts[domain] = torch.stack([own[~side].mean(0), own[side].mean(0)]).nan_to_num()
    backgrounds_apart, objects_apart = (parts["A"] - parts["B"]).norm(dim=1)
    return parts, enclosed and bool(objects_apart > backgrounds_apart)


class RegionFinder:
    def __init__(self, patches: Patches, parts: Parts, known: dict[str, Tensor]) -> None:
        """`known` gathers the costly part of each answer, which is small enough to checkpoint."""
        self._patches, self._parts, self._known = patches, parts, known

    def _scores(self, domain: Domain, pixels: Pixels) -> Tensor:
        background, thing = self._parts[domain].to(self._patches.device)
        patches, axis = self._patches(pixels), thing - background
        standing_out = ((patches - background) @ axis / (axis @ axis + 1e-8)).clamp(0, 1)
        # A rider is no more background than the horse, but resembles a horse far less.
        alike = ((patches @ thing / (thing @ thing + 1e-8) - 0.55) / 0.25).clamp(0, 1)
        return torch.stack([standing_out * alike, standing_out * (1 - alike)])[:, None]

    def __call__(self, domain: Domain, name: str, pixels: Pixels) -> Pixels:
        """Two planes from 0 to 255: the object, and other things that stand out as it does."""
        scores = self._known[name] if name in self._known else self._scores(domain, pixels)
        if len(self._known) < MOST_KNOWN:
            self._known[name] = scores.cpu()
        scores, shape = scores.to(self._patches.device), pixels.shape[:2]
        small = resize(as_rgb(pixels), with_short_side(shape, min(REFINE_PX, *shape)))
        score, others = F.interpolate(scores, small.shape[:2], mode="bicubic").clamp(0, 1).split(1)
        region = outline(score, to_batch(small[None], self._patches.device).contiguous())
        planes = (torch.cat([region, others])[:, 0] * 255).round().byte().cpu().numpy()
        return np.stack([resize(plane, shape) for plane in planes])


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
