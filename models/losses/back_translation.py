"""Terms that teach a generator from pairs which the job makes for itself.

Painting a plausible photo over a drawing is far easier than reading a drawing out of a photo. So
the easy direction makes the pairs, and the hard one learns from them.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.passes import Passes
from models.losses.reconstruction import CHOICE_WEIGHT, choice_loss, reconstruction_loss
from models.losses.term import Term
from models.spec.base import Domain

RARE = 0.03  # A colour with a smaller share than this is not worth a guess.


def _field(like: Tensor, channels: int, cell_px: int) -> Tensor:
    """Smooth noise with a spread near 1."""
    rows, columns = (side // cell_px + 2 for side in like.shape[2:])
    coarse = torch.randn(len(like), channels, rows, columns, device=like.device)
    return F.interpolate(coarse, like.shape[2:], mode="bicubic")


def _wobbled(x: Tensor) -> Tensor:
    """Each part moved by a pixel or so."""
    same = torch.eye(2, 3, device=x.device).expand(len(x), 2, 3)
    with torch.autocast(x.device.type, enabled=False):
        grid = F.affine_grid(same, list(x.shape), align_corners=False)
        grid = grid + _field(x, 2, 10).permute(0, 2, 3, 1) * (2 * 1.2 / x.shape[3])
        return F.grid_sample(x, grid, "bicubic", "reflection", align_corners=False)


class _OnDisturbed(Term):
    """Disturbs the generator's inputs, so that it cannot lean on quirks of the made-up ones."""

    def __init__(self, source: Domain) -> None:
        super().__init__(source)
        self.spread = nn.Buffer(torch.tensor(1.0))

    def prepare(self, samples: Sequence[Passes]) -> None:
        pictures = torch.cat([passes.real(self.source) for passes in samples])
        self.spread.copy_((pictures - pictures.mean((0, 2, 3), keepdim=True)).std())

    def disturbed(self, x: Tensor) -> Tensor:
        def draw(channels: int = 1) -> Tensor:
            return torch.rand(len(x), channels, 1, 1, device=x.device) * 2 - 1

        # A made-up picture follows its drawing to the pixel and hides nothing. A real one does not.
        x = _wobbled(x)
        hidden = (_field(x, 1, 12) - 1.1).mul(5).clamp(0, 1)
        x = torch.lerp(x, x.roll((23, 37), (2, 3)), hidden)
        blurred = F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)
        x = torch.lerp(x, blurred, 0.2 + 0.7 * draw())
        x = torch.lerp(x.mean((2, 3), keepdim=True), x, 1 + 0.3 * draw())
        noise = 0.3 * draw().abs() * torch.randn_like(x)
        return x + self.spread * (0.3 * draw() + 0.1 * draw(x.shape[1]) + noise)


class BackTranslation(_OnDisturbed):
    def generator_loss(self, passes: Passes) -> Tensor:
        # Detached, unlike a cycle, or the other generator would learn to hide the answer in it.
        made_up = self.disturbed(passes.fake(self.target).detach())
        return reconstruction_loss(passes.translate(self.source, made_up), passes.real(self.target))


class SelfTraining(_OnDisturbed):
    """Carries that over to real inputs: the averaged weights label them for the current ones."""

    starts_at = 0.2

    def __init__(self, source: Domain, colours: int) -> None:
        super().__init__(source)
        self.wanted = nn.Buffer(torch.zeros(colours))
        self.given = nn.Buffer(torch.zeros(colours))

    def prepare(self, samples: Sequence[Passes]) -> None:
        super().prepare(samples)
        # An untrained generator gives each colour its share of the target domain.
        self.wanted.copy_(self._odds(samples[0]).mean((0, 1, 2)))
        self.given.copy_(self.wanted)

    def generator_loss(self, passes: Passes) -> Tensor:
        odds = self._odds(passes)
        self.given.lerp_(odds.mean((0, 1, 2)).nan_to_num(), 0.02)
        # Without the correction, common colours would crowd out thin lines.
        odds = F.normalize(odds.square() * (self.wanted + RARE) / (self.given + RARE), 1, dim=3)
        mirrored = self.disturbed(passes.real(self.source).flip(3))
        return CHOICE_WEIGHT * choice_loss(passes.translate(self.source, mirrored), odds.flip(2))

    def _odds(self, passes: Passes) -> Tensor:
        logits = passes.averaged(self.source).logits
        assert logits is not None
        return logits.permute(0, 2, 3, 1).softmax(3)
