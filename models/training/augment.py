"""Disturb a task network's pictures."""

import torch
from torch import Tensor
from torch.nn import functional as F

from models.imaging.labels import IGNORED


def disturbed(x: Tensor, warp: float, jitter: float) -> Tensor:
    def draw(*shape: int) -> Tensor:
        return torch.rand(len(x), *shape, device=x.device) * 2 - 1

    with torch.autocast(x.device.type, enabled=False):
        if warp:
            matrices = torch.eye(2, 3, device=x.device) + warp * draw(2, 3)
            grid = F.affine_grid(matrices, list(x.shape), align_corners=False)
            x = F.grid_sample(x, grid, padding_mode="border", align_corners=False)
        if jitter:
            x = torch.lerp(x.mean(1, keepdim=True), x, 1 + jitter * draw(1, 1, 1))
            x = torch.lerp(x.mean((1, 2, 3), keepdim=True), x, 1 + jitter * draw(1, 1, 1))
            gain = 1 + jitter * (draw(1, 1, 1) + draw(x.shape[1], 1, 1) / 5)
            x = ((x + 1) * gain - 1).clamp(-1, 1)
    return x.contiguous(memory_format=torch.channels_last)


def pasted(source: Tensor, masks: Tensor, target: Tensor, guesses: Tensor) -> tuple[Tensor, Tensor]:
    """Paste half of each source picture's classes onto a target picture, and onto its mask.

    On its own guesses alone, a network soon forgets the rare classes (Tranheden et al., 2021).
    """
    chosen = torch.rand(len(masks), 256, device=masks.device) < 0.5
    covered = chosen.gather(1, masks.clamp(min=0).flatten(1)).view_as(masks) & (masks != IGNORED)
    return torch.where(covered[:, None], source, target), torch.where(covered, masks, guesses)
