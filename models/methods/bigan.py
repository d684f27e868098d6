"""BiGAN (Donahue et al., 2017), and TBiGAN, which carries its encoder over to a second domain."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.gan import Gan, Seen
from models.losses.task import task_loss
from models.methods.base import Losses, Setup
from models.methods.coupled import Coupled
from models.methods.optimisers import descend, optimiser_for, trainable
from models.methods.stages import Stages
from models.networks.coder import CodeClassifier, Coder, pair_critic
from models.spec.architecture import CoderSpec, CodeTaskSpec
from models.spec.noise import BiganOptions, CycleTbiganOptions, TbiganOptions
from models.spec.options import GanOptions
from models.training.data import Drawn

HEAD_RATE = 1e-3


class Bigan(Coupled):
    options: BiganOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        options, specs = self.options, self._specs()
        coders = [Coder(spec) for spec in specs]
        self.coder, self.made = coders[0], nn.ModuleList(coders)
        coders[-1].encoder, coders[-1].decoders = self.coder.encoder, self.coder.decoders
        self.critic = pair_critic(specs[0], options.discriminator_norm == "batch")
        self.gan = Gan(GanOptions(gan_loss="vanilla"))
        task = None
        if self.classes:
            task = CodeClassifier(
                CodeTaskSpec(
                    in_channels=specs[0].in_channels, classes=self.classes, coder=specs[-1]
                )
            )
            task.encoder, task.mapper = self.coder.encoder, coders[-1].mapper
        self.set_task(task)
        groups: list[dict[str, Any]] = [
            {"params": trainable([self.coder.encoder])},
            {"params": trainable([self.coder.decoders]), "lr": options.decoder_learning_rate},
        ]
        self._of_coder = optimiser_for(groups, options)
        self._of_critic = optimiser_for(trainable([self.critic]), options, critic=True)
        self.optimisers += [self._of_coder, self._of_critic]
        if task:
            self._of_head = torch.optim.Adam(task.head.parameters(), HEAD_RATE, fused=True)
            self.optimisers.append(self._of_head)

    def _specs(self) -> list[CoderSpec]:
        options, channels = self.options, self.options.channels[0]
        spec = CoderSpec(
            in_channels=channels,
            out_channels=channels,
            latent=options.latent,
            width=options.width,
            style=options.networks,
            decoders=1,
        )
        return [spec]

    def step(self, number: int, spent: float) -> Losses:
        source, target = self.draw(self.source, number), self.draw(self.target, number)
        return self._learn(torch.cat([source.pictures, target.pictures]), 0, source)

    def _judged(self, pictures: Tensor, codes: Tensor) -> Seen:
        return Seen(self.critic(torch.cat([(pictures.flatten(1) + 1) / 2, codes], 1)))

    def _learn(self, pictures: Tensor, side: int, labelled: Drawn) -> Losses:
        """`pictures` starts with those of `labelled`."""
        decoder = self.coder.decoders[side]
        noise = self.coder.noise(len(pictures)).to(pictures.device)
        with self.autocast():
            codes = self.coder.encoder(pictures, side)
            encoded, decoded = self._judged(pictures, codes), self._judged(decoder(noise), noise)
            # Both losses come from the one pass, so the critic has been applied already.
            judged = self.gan.contest(torch.clone, real=encoded, fake=decoded)
            total = self.gan.contest(torch.clone, real=decoded, fake=encoded)
            losses = {"adversarial_critic": judged, "adversarial": total}
            if self.options.reconstruction:
                losses["reconstruction"] = F.l1_loss(decoder(codes), pictures)
                total = total + self.options.reconstruction * losses["reconstruction"]
            totals = {self._of_critic: judged, self._of_coder: total}
            if isinstance(self.task, CodeClassifier) and labelled.labels is not None:
                logits = self.task.head(codes[: len(labelled.labels)].detach()).float()
                totals[self._of_head] = losses["task"] = task_loss(logits, labelled.labels)
        return self.finish_step(losses, labelled) if descend(totals) else None


class Tbigan(Bigan):
    options: TbiganOptions | CycleTbiganOptions
    stages: Stages

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.stages = Stages(("source", "target", "cycle"), self.options.stages)
        if isinstance(self.baseline, CodeClassifier):  # It has seen only the source's statistics.
            self.baseline.mapper = None
            coder = self.baseline.spec.coder.model_copy(update={"reads": 0})
            self.baseline.spec = self.baseline.spec.model_copy(update={"coder": coder})

    def _specs(self) -> list[CoderSpec]:
        (spec,) = super()._specs()
        return [spec.model_copy(update={"decoders": 2, "reads": side}) for side in (0, 1)]

    def step(self, number: int, spent: float) -> Losses:
        # Source batches go on, so that the encoder stays of use to the source's decoder.
        side = int(self.stages.name == "target" and number % 2 == 0)
        draw = int(self.stages.first_step) + number // 2 if self.stages.name == "target" else number
        drawn = self.draw(self.target if side else self.source, draw)
        return self._learn(drawn.pictures, side, drawn)
