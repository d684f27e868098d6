"""The frozen feature extractor of the fast recipe: ResNet-18 through its third stage."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CHANNELS = (64, 128, 256)  # at strides 4, 8 and 16


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.conv2(F.relu(self.conv1(x))) + self.shortcut(x))


class Standardise(nn.Module):
    """A fixed shift and scale per channel. Nothing depends on the rest of the picture."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(channels, 1, 1))
        self.std = nn.Buffer(torch.ones(channels, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean.to(x.dtype)) / self.std.to(x.dtype)


class Encoder(nn.Module):
    """Batch norms are folded into the convolutions."""

    def __init__(self) -> None:
        super().__init__()
        self.colours = Standardise(3)
        self.stem = nn.Conv2d(3, 64, 7, 2, 3)
        self.stages = nn.ModuleList(
            nn.Sequential(_Block(max(64, width // 2), width), _Block(width, width))
            for width in CHANNELS
        )
        self.outputs = nn.ModuleList(Standardise(width) for width in CHANNELS)
        self.requires_grad_(False)

    def forward(self, x: Tensor) -> list[Tensor]:
        x = F.max_pool2d(F.relu(self.stem(self.colours(x))), 3, 2, 1)
        features = []
        for stage, standardise in zip(self.stages, self.outputs, strict=True):
            x = stage(x)
            features.append(standardise(x))
        return features
