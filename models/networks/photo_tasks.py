"""Task networks for photos, on a pretrained ResNet-18."""

from torch import Tensor, nn
from torch.nn import functional as F

from models.networks.base import TaskNetwork
from models.networks.encoder import Encoder
from models.networks.painter import Block, PixelNorm
from models.spec.architecture import PhotoTaskSpec, SegmenterSpec

WIDTH = 64


class OnBackbone(TaskNetwork):
    def __init__(self, spec: PhotoTaskSpec | SegmenterSpec, stages: int) -> None:
        super().__init__(spec)
        self.encoder = Encoder(stages).requires_grad_()

    def features(self, x: Tensor) -> list[Tensor]:
        levels: list[Tensor] = self.encoder(x)
        return levels


class Classifier(OnBackbone):
    def __init__(self, spec: PhotoTaskSpec) -> None:
        super().__init__(spec, stages=4)
        self.head = nn.Linear(self.encoder.channels[-1], len(spec.classes))

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(x)[-1].mean((2, 3)))
        return logits.float()


class Segmenter(OnBackbone):
    def __init__(self, spec: SegmenterSpec) -> None:
        super().__init__(spec, stages=3)
        self.skips = nn.ModuleList(nn.Conv2d(width, WIDTH, 1) for width in self.encoder.channels)
        self.blocks = nn.ModuleList(Block(WIDTH) for _ in self.skips[1:])
        self.norm = PixelNorm()
        self.head = nn.Conv2d(WIDTH, len(spec.classes), 1)

    def forward(self, x: Tensor) -> Tensor:
        *finer, hidden = (skip(f) for skip, f in zip(self.skips, self.features(x), strict=True))
        for block, skip in zip(self.blocks, reversed(finer), strict=True):
            hidden = F.interpolate(block(hidden), skip.shape[2:], mode="bilinear") + skip
        logits = self.head(F.leaky_relu(self.norm(hidden), 0.2)).float()
        return F.interpolate(logits, x.shape[2:], mode="bilinear")
