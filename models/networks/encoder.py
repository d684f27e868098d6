"""The fast recipe's feature extractor: the first stages of ResNet-18."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.batches import with_channels

CHANNELS = (64, 128, 256, 512)  # at strides 4, 8, 16 and 32


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.conv2(self.conv1(x).relu_())
        return y.add_(self.shortcut(x)).relu_()


class Standardise(nn.Module):
    """A fixed shift and scale per channel. Nothing depends on the rest of the picture."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(channels, 1, 1))
        self.std = nn.Buffer(torch.ones(channels, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul((-self.mean / self.std).to(x.dtype), x, (1 / self.std).to(x.dtype))


def imagenet_colours() -> Standardise:
    """Maps [-1, 1] to the colour statistics that the backbones were trained with."""
    colours = Standardise(3)
    colours.mean[:, 0, 0] = torch.tensor([0.485, 0.456, 0.406]) * 2 - 1
    colours.std[:, 0, 0] = torch.tensor([0.229, 0.224, 0.225]) * 2
    return colours


class Encoder(nn.Module):
    """Batch norms are folded into the convolutions."""

    def __init__(self, stages: int) -> None:
        super().__init__()
        self.channels = CHANNELS[:stages]
        self.colours = Standardise(3)
        self.stem = nn.Conv2d(3, 64, 7, 2, 3)
        self.stages = nn.ModuleList(
            nn.Sequential(_Block(max(64, width // 2), width), _Block(width, width))
            for width in self.channels
        )
        self.outputs = nn.ModuleList(Standardise(width) for width in self.channels)
        self.requires_grad_(False)

    def forward(self, x: Tensor) -> list[Tensor]:
        return self.features(self.colours(with_channels(x, 3)))

    def features(self, colours: Tensor) -> list[Tensor]:
        x = self.stem(colours.to(next(self.stem.parameters(), colours).dtype))
        x = F.max_pool2d(x, 3, 2, 1).relu_()  # The same as the other order, on a quarter as much.
        features = []
        for stage, standardise in zip(self.stages, self.outputs, strict=True):
            x = stage(x)
            features.append(standardise(x))
        return features

    @torch.no_grad()
    def stretch_colours(self, pictures: Tensor) -> None:
        """Give these pictures a photo's contrast. A pale drawing would barely stir the features."""
        pictures = with_channels(pictures, 3)
        self.colours.mean[:, 0, 0] = pictures.mean((0, 2, 3))
        self.colours.std[:] = 1.5 * (pictures - self.colours.mean).std().clamp(min=0.05)

    @torch.no_grad()
    def calibrate(self, pictures: Tensor) -> None:
        """Give each output channel mean 0 and a spread near 1 on these pictures. Do it once."""
        batches = [self(batch) for batch in pictures.split(8)]
        for standardise, levels in zip(self.outputs, zip(*batches, strict=True), strict=True):
            assert isinstance(standardise, Standardise)
            std, mean = torch.std_mean(torch.cat(levels).float(), dim=(0, 2, 3))
            standardise.mean[:, 0, 0] = mean
            # The floor keeps a channel that is silent on this sample from being amplified.
            standardise.std[:, 0, 0] = std.clamp(min=0.2 * std.mean().item() + 1e-3)
