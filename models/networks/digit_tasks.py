"""CyCADA's two digit classifiers. Their layers have the names of the authors' checkpoints."""

from itertools import pairwise

from torch import Tensor, nn

from models.networks.base import TaskNetwork
from models.networks.batches import stretched, with_channels
from models.spec.architecture import DigitTaskSpec


class _DigitClassifier(TaskNetwork):
    side: int

    def __init__(
        self, spec: DigitTaskSpec, convolutions: nn.Module, dense: nn.Module, features: int
    ) -> None:
        super().__init__(spec)
        self.conv_params, self.fc_params = convolutions, dense
        self.classifier = nn.Sequential(
            nn.ReLU(), nn.Dropout(0.5), nn.Linear(features, len(spec.classes))
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_normal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = stretched(with_channels(x, self.spec.in_channels), self.side, self.side)
        logits: Tensor = self.classifier(self.fc_params(self.conv_params(x).flatten(1)))
        return logits.float()


class LeNet(_DigitClassifier):
    side = 28

    def __init__(self, spec: DigitTaskSpec) -> None:
        convolutions = nn.Sequential(
            *(nn.Conv2d(spec.in_channels, 20, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(20, 50, 5), nn.Dropout2d(0.5), nn.MaxPool2d(2), nn.ReLU()),
        )
        super().__init__(spec, convolutions, nn.Linear(800, 500), 500)


class Dtn(_DigitClassifier):
    side = 32

    def __init__(self, spec: DigitTaskSpec) -> None:
        convolutions, widths = nn.Sequential(), pairwise((spec.in_channels, 64, 128, 256))
        for (inputs, outputs), dropped in zip(widths, (0.1, 0.3, 0.5), strict=True):
            conv = nn.Conv2d(inputs, outputs, 5, 2, 2)
            convolutions.extend([conv, nn.BatchNorm2d(outputs), nn.Dropout2d(dropped), nn.ReLU()])
        dense = nn.Sequential(nn.Linear(4096, 512), nn.BatchNorm1d(512))
        super().__init__(spec, convolutions, dense, 512)
