"""CoGAN (Liu and Tuzel, 2016): shared layers make two GANs draw matching pictures."""

import math

import torch
from torch import Tensor, nn

from models.losses.task import task_loss
from models.methods.base import Losses, Setup
from models.methods.coupled import Coupled
from models.methods.optimisers import descend, optimiser_for, trainable
from models.networks.cogan import FEATURES, CoganClassifier, CoganPair, own_layers, shared_layers
from models.networks.layers import Convolution
from models.spec.architecture import CoganSpec, DigitTaskSpec
from models.spec.noise import CoganOptions

REAL, FAKE = 1, 0


class Cogan(Coupled):
    options: CoganOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        options, channels = self.options, self.options.channels[0]
        spec = CoganSpec(
            in_channels=channels, out_channels=channels, latent=options.latent, width=options.width
        )
        self.pair, backward = CoganPair(spec), CoganPair(spec.model_copy(update={"reads": 1}))
        backward.body, backward.heads = self.pair.body, self.pair.heads
        self.made = nn.ModuleList([self.pair, backward])
        self.own = nn.ModuleList(own_layers(channels) for _ in range(2))
        self.shared, self.realness = shared_layers(), nn.Linear(FEATURES, 2)
        for layer in self.modules():
            if isinstance(layer, Convolution | nn.Linear):
                nn.init.xavier_uniform_(layer.weight, gain=math.sqrt(2))
            if isinstance(layer, Convolution | nn.Linear) and layer.bias is not None:
                nn.init.constant_(layer.bias, 0.1)
        task = None
        if self.classes:
            task = CoganClassifier(
                DigitTaskSpec(family="cogan-classifier", in_channels=channels, classes=self.classes)
            )
            task.own, task.shared = self.own[1], self.shared
        self.set_task(task)
        critics = [self.own, self.shared, self.realness, *([task] if task else [])]
        self._of_pair = optimiser_for(trainable([self.pair]), options)
        self._of_critic = optimiser_for(trainable(critics), options, critic=True)
        self.optimisers += [self._of_pair, self._of_critic]

    def _features(self, pictures: list[Tensor]) -> Tensor:
        """Of a batch from each domain: the source's first."""
        features: Tensor = self.shared(
            torch.cat([own((x + 1) / 2) for own, x in zip(self.own, pictures, strict=True)])
        )
        return features

    def _fakes(self) -> list[Tensor]:
        return self.pair.sample(self.pair.noise(self.options.batch_size).to(self.data.device))

    def _judged(self, features: Tensor, answer: int) -> Tensor:
        loss: Tensor = -self.realness(features).float().log_softmax(1)[:, answer].mean()
        return loss

    def step(self, number: int, spent: float) -> Losses:
        options = self.options
        source, target = self.draw(self.source, number), self.draw(self.target, number)
        with self.autocast():
            with torch.no_grad():
                fakes = self._fakes()
            real, fake = self._features([source.pictures, target.pictures]), self._features(fakes)
            total = (self._judged(real, REAL) + self._judged(fake, FAKE)) / 2
            losses = {"adversarial_critic": total}
            if isinstance(self.task, CoganClassifier) and source.labels is not None:
                losses["task"] = task_loss(self.task.head(real.chunk(2)[0]).float(), source.labels)
                losses["coupling"] = (
                    fake.float().view(2, -1, FEATURES).diff(dim=0).square().sum(2).mean()
                )
                total = total + options.classification * losses["task"]
                total = total + options.coupling * losses["coupling"]
        if not descend({self._of_critic: total}):
            return None
        with self.autocast():
            losses["adversarial"] = self._judged(self._features(self._fakes()), REAL)
        if not descend({self._of_pair: losses["adversarial"]}):
            return None
        return self.finish_step(losses, source)
