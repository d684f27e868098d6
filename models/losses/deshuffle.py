"""The jigsaw task of DeshuffleGAN (Baykal and Unal, 2020)."""

from collections.abc import Callable
from functools import cache
from itertools import chain, permutations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.adversarial import Adversarial
from models.losses.gan import CriticTerm
from models.losses.passes import Passes
from models.networks.discriminators import Critic

ORDERS = 30


@cache
def tile_orders() -> Tensor:
    """From the identity on, each is the order that differs most from those before it."""
    every = np.fromiter(chain.from_iterable(permutations(range(9))), np.int8).reshape(-1, 9)
    chosen, total, least = [0], np.zeros(len(every), np.int32), np.full(len(every), 9, np.int8)
    columns = every.T.copy()
    while len(chosen) < ORDERS:
        apart = (columns != every[chosen[-1], :, None]).sum(0, dtype=np.int8)
        total, least = total + apart, np.minimum(least, apart)
        # Ties go to the greatest least distance, then to the first. A chosen order is at 0.
        chosen.append(int(((10 * total + least) * (least > 0)).argmax()))
    return torch.from_numpy(every[chosen]).long()


def shuffled(x: Tensor, orders: Tensor) -> Tensor:
    """Slot j of picture n gets its tile `orders[n, j]`. Tiles are numbered by rows."""
    count, channels, height, width = x.shape
    rows, columns = height // 3, width // 3
    grid = x[..., : 3 * rows, : 3 * columns].reshape(count, channels, 3, rows, 3, columns)
    tiles = grid.permute(0, 2, 4, 1, 3, 5).flatten(1, 2)[torch.arange(count)[:, None], orders]
    joined = tiles.unflatten(1, (3, 3)).permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)
    margins = [pad for side in (width, height) for pad in ((side % 3 + 1) // 2, side % 3 // 2)]
    return F.pad(joined, margins, "replicate").contiguous(memory_format=torch.channels_last)


class Jigsaw(nn.Module):
    """A second head on a discriminator, which names the order of a picture's tiles."""

    def __init__(self, critic: Critic) -> None:
        super().__init__()
        self._activations: Callable[[Tensor], list[Tensor]] = critic.activations
        self.head = nn.Conv2d(critic.hidden_channels, ORDERS, 4, bias=False)

    def forward(self, pictures: Tensor) -> Tensor:
        """Its loss."""
        drawn = torch.randint(ORDERS, (len(pictures),))
        hidden = self._activations(shuffled(pictures, tile_orders()[drawn]))[-1]
        logits = self.head(F.adaptive_avg_pool2d(hidden, 4)).flatten(1).float()
        return F.cross_entropy(logits, drawn.to(pictures.device))


class Deshuffle(CriticTerm):
    """The discriminator learns the puzzle from real pictures only."""

    def __init__(self, adversarial: Adversarial, critic_weight: float) -> None:
        super().__init__(adversarial.source, adversarial.gan)
        self._seen, self.weight = adversarial.seen, critic_weight
        self.jigsaw = Jigsaw(adversarial.critic)

    def generator_loss(self, passes: Passes) -> Tensor:
        return self.jigsaw.forward(self._seen(passes)[1].inputs)

    def critic_loss(self, passes: Passes) -> Tensor:
        return self.weight * self.jigsaw.forward(self._seen(passes)[0].inputs)
