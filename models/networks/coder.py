"""The networks of BiGAN, TBiGAN and Cycle-TBiGAN, which pass pictures through a code."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import Generator, Sampler, TaskNetwork
from models.networks.batches import stretched, unit_square
from models.spec.architecture import CODER_PX, CoderSpec, CodeTaskSpec

# A norm after a ReLU meets units that never fire, and would amplify one that does.
EPS = 1e-3


def _hidden_layers(inputs: int, spec: CoderSpec, sees_pictures: bool) -> nn.Sequential:
    width = spec.width
    if spec.style != "bigan":
        return nn.Sequential(
            *(nn.Linear(inputs, width), nn.ReLU(), nn.BatchNorm1d(width, EPS)),
            *(nn.Linear(width, width), nn.ReLU(), nn.BatchNorm1d(width, EPS)),
        )
    first_norm = nn.Identity() if sees_pictures else nn.BatchNorm1d(width)
    activation = nn.LeakyReLU(0.2) if sees_pictures else nn.ReLU()
    return nn.Sequential(
        *(nn.Linear(inputs, width), first_norm, activation),
        *(nn.Linear(width, width), nn.BatchNorm1d(width), activation),
    )


def pair_critic(spec: CoderSpec, batch_norm: bool) -> nn.Sequential:
    """BiGAN's, for all three. TBiGAN's draft ends in a norm, which gives every batch one mean."""
    inputs, width = spec.in_channels * CODER_PX**2 + spec.latent, spec.width
    return nn.Sequential(
        *(nn.Linear(inputs, width), nn.LeakyReLU(0.2), nn.Linear(width, width)),
        *(nn.BatchNorm1d(width) if batch_norm else nn.Identity(), nn.LeakyReLU(0.2)),
        nn.Linear(width, 1),
    )


class _NormPerDomain(nn.Module):
    """Training normalises each domain's batches apart, so serving needs both sets of statistics."""

    def __init__(self, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> None:
        super().__init__()
        self.weight, self.bias = norm.weight, norm.bias
        self.means = nn.Buffer(torch.zeros(2, norm.num_features))
        self.variances = nn.Buffer(torch.ones(2, norm.num_features))

    def forward(self, x: Tensor, side: int) -> Tensor:
        stored = self.means[side], self.variances[side]
        return F.batch_norm(x, *stored, self.weight, self.bias, self.training, eps=EPS)


class CodeEncoder(nn.Module):
    def __init__(self, spec: CoderSpec) -> None:
        super().__init__()
        self.channels, width = spec.in_channels, spec.width
        layers = [nn.Flatten(), *_hidden_layers(self.channels * CODER_PX**2, spec, True)]
        if spec.style == "conv":
            layers = [
                *(nn.Conv2d(self.channels, 32, 5, 1, 2), nn.BatchNorm2d(32), nn.LeakyReLU(0.2)),
                *(nn.MaxPool2d(2), nn.Conv2d(32, 48, 5, 1, 2), nn.LeakyReLU(0.2), nn.MaxPool2d(2)),
                *(nn.Flatten(), nn.Linear(48 * 7 * 7, width), nn.ReLU(), nn.BatchNorm1d(width)),
            ]
        self.layers = nn.ModuleList(
            _NormPerDomain(layer) if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d) else layer
            for layer in (*layers, nn.Linear(width, spec.latent))
        )

    def forward(self, x: Tensor, side: int) -> Tensor:
        x = unit_square(x, self.channels)
        for layer in self.layers:
            x = layer(x, side) if isinstance(layer, _NormPerDomain) else layer(x)
        return x.float()


class CodeDecoder(nn.Module):
    def __init__(self, spec: CoderSpec) -> None:
        super().__init__()
        self.body = _hidden_layers(spec.latent, spec, False)
        if spec.style == "conv":
            self.body = nn.Sequential(
                *(nn.Linear(spec.latent, 48 * 7 * 7), nn.ReLU(), nn.Unflatten(1, (48, 7, 7))),
                *(nn.ConvTranspose2d(48, 48, 5, 2, 2, 1), nn.BatchNorm2d(48), nn.ReLU()),
                *(nn.ConvTranspose2d(48, 32, 5, 2, 2, 1), nn.ReLU(), nn.Flatten()),
                *(
                    nn.Linear(32 * CODER_PX**2, spec.width),
                    nn.ReLU(),
                    nn.BatchNorm1d(spec.width, EPS),
                ),
            )
        self.head = nn.Linear(spec.width, spec.out_channels * CODER_PX**2)

    def forward(self, codes: Tensor) -> Tensor:
        levels: Tensor = self.head(self.body(codes)).float()
        return torch.tanh(levels / 2).view(len(codes), -1, CODER_PX, CODER_PX)  # a sigmoid


class Mapper(nn.Module):
    """Replaces a code by a learned mix of its nearest neighbours in the other domain."""

    def __init__(self, spec: CoderSpec) -> None:
        super().__init__()
        self.neighbours = min(spec.neighbours, spec.bank)
        self.bank = nn.Buffer(torch.zeros(spec.bank, spec.latent))
        self.filled = nn.Buffer(torch.tensor(False))  # not before the cycle stage
        self.score = nn.Sequential(nn.Linear(2 * spec.latent, 256), nn.ReLU(), nn.Linear(256, 1))

    def mix(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Each code's neighbours by number, and their shares."""
        # In the order of their distances. ONNX has no cdist.
        with torch.autocast(codes.device.type, enabled=False):
            apart = self.bank.square().sum(1) - 2 * codes.float() @ self.bank.T
        nearest = apart.topk(self.neighbours, largest=False).indices
        pairs = torch.cat(torch.broadcast_tensors(codes[:, None], self.bank[nearest]), 2)
        return nearest, self.score(pairs)[..., 0].float().softmax(1)

    def forward(self, codes: Tensor) -> Tensor:
        if not self.filled:
            return codes
        nearest, shares = self.mix(codes)
        return (shares[..., None] * self.bank[nearest]).sum(1)


class Coder(Generator, Sampler):
    spec: CoderSpec

    def __init__(self, spec: CoderSpec) -> None:
        super().__init__(spec, multiple=1)
        self.encoder = CodeEncoder(spec)
        self.decoders = nn.ModuleList(CodeDecoder(spec) for _ in range(spec.decoders))
        self.mapper = Mapper(spec) if spec.bank else None

    def noise(self, count: int, random: torch.Generator | None = None) -> Tensor:
        uniform = torch.rand(count, self.spec.latent, generator=random)
        return 2 * uniform - 1 if self.spec.style == "bigan" else uniform

    def sample(self, noise: Tensor) -> list[Tensor]:
        drawn = [decoder(noise) for decoder in self.decoders]
        return drawn[::-1] if self.spec.reads else drawn

    def forward(self, x: Tensor) -> Tensor:
        codes = self.encoder(x, self.spec.reads)
        drawn = self.decoders[1 - self.spec.reads](self.mapper(codes) if self.mapper else codes)
        return stretched(drawn, x.shape[2], x.shape[3])


class CodeClassifier(TaskNetwork):
    spec: CodeTaskSpec
    side = CODER_PX

    def __init__(self, spec: CodeTaskSpec) -> None:
        super().__init__(spec)
        self.encoder = CodeEncoder(spec.coder)
        self.head = nn.Sequential(
            nn.Linear(spec.coder.latent, 256), nn.ReLU(), nn.Linear(256, len(spec.classes))
        )
        self.mapper = Mapper(spec.coder) if spec.coder.bank else None
        self.bank_labels = nn.Buffer(torch.zeros(spec.coder.bank, dtype=torch.long))

    def forward(self, x: Tensor) -> Tensor:
        codes = self.encoder(x, self.spec.coder.reads)
        if not (self.mapper and self.mapper.filled):
            logits: Tensor = self.head(codes)
            return logits.float()
        nearest, shares = self.mapper.mix(codes)
        votes = shares.new_full((len(x), len(self.spec.classes)), 1e-6)
        return votes.scatter_add(1, self.bank_labels[nearest], shares).log()
