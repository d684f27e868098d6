"""The losses of a task network, for class labels and masks alike."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.imaging.labels import IGNORED


def task_loss(logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
    """Cross-entropy. An ignored label counts as 0, so a batch with few of them counts little."""
    return F.cross_entropy(logits, labels, weights, ignore_index=IGNORED, reduction="none").mean()


def class_weights(labels: Tensor, classes: int, power: float) -> Tensor:
    """Greater for rarer classes, and 1 on average over these labels."""
    counts = labels[labels != IGNORED].bincount(minlength=classes)
    shares = (counts / counts.sum().clamp(min=1)).clamp(min=1e-3)
    weights: Tensor = shares**-power / (shares ** (1 - power)).sum()
    return weights


def pseudo_labels(logits: Tensor, confidence: float) -> Tensor:
    """The answers that a network is sure of."""
    odds, labels = logits.softmax(1).max(1)
    return labels.masked_fill(odds < confidence, IGNORED)


class Alignment(nn.Module):
    """CyCADA's feature stage: the logits on target pictures should pass for the source's."""

    def __init__(self, critic: nn.Module, gate: float, gate_steps: int) -> None:
        super().__init__()
        self.critic, self.gate = critic, gate
        self.accuracies = nn.Buffer(torch.zeros(gate_steps))
        self.seen = nn.Buffer(torch.tensor(0))

    def critic_loss(self, source: Tensor, target: Tensor) -> Tensor:
        """Also notes how accurate the critic is."""
        verdicts = self._judge(torch.cat([source, target]).detach())
        truth = torch.zeros_like(verdicts[:, 0], dtype=torch.long)
        truth[: len(source)] = 1
        accuracy = (verdicts.argmax(1) == truth).float().mean()
        self.accuracies[self.seen % len(self.accuracies)] = accuracy
        self.seen.add_(1)
        return F.cross_entropy(verdicts, truth)

    @property
    def is_open(self) -> bool:
        """A critic that is only guessing has nothing to teach."""
        return bool(self.accuracies[: self.seen].mean() > self.gate)

    def network_loss(self, target: Tensor) -> Tensor:
        return -self._judge(target).log_softmax(1)[:, 1].mean()

    def _judge(self, logits: Tensor) -> Tensor:
        # A map of logits is smooth, so every eighth pixel says as much as all of them.
        verdicts: Tensor = self.critic(logits[..., 4::8, 4::8] if logits.dim() == 4 else logits)
        return verdicts.float()
