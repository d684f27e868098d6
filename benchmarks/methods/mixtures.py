"""DiscoGAN's toy experiment: five Gaussian modes to ten, with no cycle, one, and both.

A point is a picture of one pixel with two channels, so the losses are those that Zorse trains with.
"""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn

from benchmarks.methods.jobs import Row, Scores
from models.losses.cycle import Cycle
from models.losses.gan import Gan, Seen
from models.losses.passes import Networks, Passes
from models.methods.optimisers import descend, optimiser_for, trainable
from models.spec.base import Domain, other
from models.spec.options import GanOptions

MODES: dict[Domain, int] = {"A": 5, "B": 10}
RADIUS, SIGMA, WIDTH, BATCH, STEPS = 2, 0.1, 128, 200, 10_000
# The domains whose generators have a critic, and those that a cycle starts from.
SETUPS: dict[str, tuple[tuple[Domain, ...], tuple[Domain, ...]]] = {
    "GAN alone": (("A",), ()),
    "forward cycle": (("A",), ("A",)),
    "both cycles": (("A", "B"), ("A", "B")),
}
PLOT, PANEL_PX = Path(__file__).parents[2] / "docs" / "mixtures.png", 300
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00")


class Points(nn.Module):
    def __init__(self, layers: int, outputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten())
        for inputs, width in pairwise((2, *[WIDTH] * (layers - 1))):
            self.layers.extend([nn.Linear(inputs, width), nn.ReLU()])
        self.layers.append(nn.Linear(WIDTH, outputs))

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.layers(x)
        return outputs[..., None, None]


def centres(domain: Domain) -> Tensor:
    angles = torch.arange(MODES[domain]) * 2 * math.pi / MODES[domain]
    return RADIUS * torch.stack([angles.cos(), angles.sin()], 1)


def points(domain: Domain, count: int) -> Tensor:
    """Point n is of mode n, counting round and round."""
    means = centres(domain)[torch.arange(count) % MODES[domain]]
    return (means + SIGMA * torch.randn(count, 2))[..., None, None]


def train(judged: tuple[Domain, ...], cycled: tuple[Domain, ...]) -> Points:
    options = GanOptions(gan_loss="vanilla", weight_decay=1e-5)
    generators: dict[Domain, Any] = {domain: Points(3, 2) for domain in MODES}
    gan, critics = Gan(options), {domain: Points(5, 1) for domain in judged}
    cycles = [Cycle(domain, squared=True) for domain in cycled]
    of_generators = optimiser_for(trainable(generators.values()), options)
    of_critics = optimiser_for(trainable(critics.values()), options, critic=True)
    for _ in range(STEPS):
        passes = Passes({d: points(d, BATCH) for d in MODES}, {}, Networks(generators))
        contests = [(critics[d], Seen(passes.real(other(d))), Seen(passes.fake(d))) for d in judged]
        losses = [gan.generator_loss(*contest) for contest in contests]
        losses += [cycle.generator_loss(passes) for cycle in cycles]
        verdicts = [gan.critic_loss(*contest) / 2 for contest in contests]
        descend({of_generators: torch.stack(losses).sum(), of_critics: torch.stack(verdicts).sum()})
    forward: Points = generators["A"]
    return forward


def counts(outputs: Tensor) -> Scores:
    distance, nearest = torch.cdist(outputs, centres("B")).min(1)
    close = distance < 3 * SIGMA
    destinations = [int(nearest[mode :: MODES["A"]].mode().values) for mode in range(MODES["A"])]
    return {
        "modes": int((nearest[close].bincount(minlength=1) >= len(outputs) / 100).sum()),
        "within_3_sigma": round(float(close.float().mean()), 3),
        "sharing": sum(destinations.count(mode) > 1 for mode in destinations),
    }


def panel(title: str, outputs: Tensor) -> Image.Image:
    """Rings are the target's modes. Outputs have the colour of the mode that they came from."""
    image = Image.new("RGB", (PANEL_PX, PANEL_PX), "white")
    pen, scale = ImageDraw.Draw(image), PANEL_PX / (2.8 * RADIUS)
    for centre in (centres("B") * scale + PANEL_PX / 2).tolist():
        pen.circle(centre, 3 * SIGMA * scale, outline="grey")
    for number, point in enumerate((outputs[:1000] * scale + PANEL_PX / 2).tolist()):
        pen.circle(point, 1.5, COLOURS[number % MODES["A"]])
    pen.text((PANEL_PX / 2, PANEL_PX / 2), title, "black", anchor="mm", font_size=16)
    return image


def compare(name: str, seed: int) -> Scores:
    scores, sheet = {}, Image.new("RGB", (len(SETUPS) * PANEL_PX, PANEL_PX))
    for number, (title, setup) in enumerate(SETUPS.items()):
        torch.manual_seed(seed)
        outputs = train(*setup)(points("A", 10_000)).detach().flatten(1)
        scores[title] = counts(outputs)
        sheet.paste(panel(title, outputs), (number * PANEL_PX, 0))
    if seed == 0:
        sheet.save(PLOT, optimize=True)
    return scores


ROWS: dict[str, Row] = {"mixtures": compare}
