"""CoGAN's networks (Liu and Tuzel, 2016): two of each, which share all but their outer layers."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from models.networks.base import Generator, Sampler, TaskNetwork
from models.networks.batches import stretched, unit_square
from models.spec.architecture import CODER_PX, CoganSpec, DigitTaskSpec

FEATURES = 500
SEARCH_STARTS, SEARCH_STEPS, SEARCH_RATE = 64, 40, 0.2


class CoganPair(Generator, Sampler):
    spec: CoganSpec

    def __init__(self, spec: CoganSpec) -> None:
        super().__init__(spec, multiple=1)
        self.body = nn.Sequential()
        for inputs, outputs in pairwise((spec.latent, *(n * spec.width for n in (8, 4, 2, 1)))):
            shape = (3, 2, 1) if len(self.body) else (4, 1, 0)
            up = nn.ConvTranspose2d(
                inputs, outputs, *shape, bias=False
            )  # The norm would cancel one.
            self.body.extend([up, nn.BatchNorm2d(outputs, affine=False), nn.PReLU()])
        self.heads = nn.ModuleList(
            nn.ConvTranspose2d(spec.width, spec.out_channels, 6, 1, 1) for _ in range(2)
        )

    def noise(self, count: int, random: torch.Generator | None = None) -> Tensor:
        return torch.randn(count, self.spec.latent, generator=random)

    def sample(self, noise: Tensor) -> list[Tensor]:
        hidden, reads = self.body(noise[..., None, None]), self.spec.reads
        # The authors' sigmoid, in our range.
        return [torch.tanh(self.heads[side](hidden).float() / 2) for side in (reads, 1 - reads)]

    def forward(self, x: Tensor) -> Tensor:
        """Search for the noise that draws `x`, and draw that in the other domain."""
        with torch.inference_mode(False):
            wanted = stretched(x, CODER_PX, CODER_PX).clone()
            starts = self.noise(SEARCH_STARTS, torch.Generator().manual_seed(0)).to(x.device)
            apart = torch.cdist(wanted.flatten(1), self.sample(starts)[0].flatten(1))
            noise = starts[apart.argmin(1)].requires_grad_()
            optimiser = torch.optim.Adam([noise], SEARCH_RATE)
            for _ in range(SEARCH_STEPS):
                optimiser.zero_grad()
                # The prior keeps the search among the noise that the generators were trained on.
                error = (self.sample(noise)[0] - wanted).square().sum() + noise.square().sum() / 20
                error.backward(inputs=[noise])
                optimiser.step()
        return stretched(self.sample(noise.detach())[1], x.shape[2], x.shape[3])


def own_layers(channels: int) -> nn.Sequential:
    """The start of the discriminator, which each domain has for itself."""
    return nn.Sequential(nn.Conv2d(channels, 20, 5), nn.MaxPool2d(2))


def shared_layers() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(20, 50, 5), nn.MaxPool2d(2)),
        # The published 4x4 convolution of a 4x4 map, and much faster.
        *(nn.Flatten(), nn.Linear(50 * 4 * 4, FEATURES), nn.PReLU()),
    )


class CoganClassifier(TaskNetwork):
    """One domain's discriminator, with a head for classes."""

    side = CODER_PX

    def __init__(self, spec: DigitTaskSpec) -> None:
        super().__init__(spec)
        self.own: nn.Module = own_layers(spec.in_channels)
        self.shared = shared_layers()
        self.head = nn.Linear(FEATURES, len(spec.classes))

    def forward(self, x: Tensor) -> Tensor:
        x = unit_square(x, self.spec.in_channels)
        logits: Tensor = self.head(self.shared(self.own(x)))
        return logits.float()
