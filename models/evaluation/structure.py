"""Whether a translation keeps what is where."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from models.imaging.picture import Pixels
from models.imaging.resize import resize


def structure_score(first: Tensor, second: Tensor) -> float:
    """Whether the patches that resemble each other in one picture do in the other too.

    1 is the same layout and 0 an unrelated one, whatever the two pictures' styles.
    """
    apart = ~torch.eye(len(first), dtype=torch.bool)
    units = (F.normalize(patches - patches.mean(0), dim=1) for patches in (first, second))
    similarities = torch.stack([(unit @ unit.T)[apart] for unit in units])
    return float(torch.corrcoef(similarities)[0, 1].nan_to_num())


def boundary_score(pixels: Pixels, mask: Pixels) -> float | None:
    """The chance that a pixel on a class boundary lies on a stronger edge than one off it.

    Lost outlines and invented ones both lower it, towards 0.5. None if there is no boundary.
    """
    grey = resize(pixels.mean(axis=2, dtype=np.float32), mask.shape[:2])
    strength = np.hypot(grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1])
    boundary = (mask[1:-1, 2:] != mask[1:-1, :-2]) | (mask[2:, 1:-1] != mask[:-2, 1:-1])
    on, off = strength[boundary], np.sort(strength[~boundary])
    if not (len(on) and len(off)):
        return None
    # Ties count half.
    weaker = (np.searchsorted(off, on, "left") + np.searchsorted(off, on, "right")) / 2
    return float(weaker.mean() / len(off))
