"""Cycle-TBiGAN: after TBiGAN, learn to express each code as a mix of the other domain's."""

import math

import torch
from torch.nn import functional as F

from models.methods.base import Losses, Setup
from models.methods.bigan import Tbigan
from models.methods.optimisers import descend, numbers, trainable
from models.networks.base import evaluating
from models.networks.coder import CodeClassifier, Coder, Mapper
from models.spec.architecture import CoderSpec
from models.spec.noise import CycleTbiganOptions


class CycleTbigan(Tbigan):
    options: CycleTbiganOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._domains = self.source, self.target
        # Each is for the codes of one domain, and holds those of the other.
        self._mappers: list[Mapper] = [
            c.mapper for c in self.made if isinstance(c, Coder) and c.mapper
        ]
        self._of_mappers = torch.optim.SGD(
            trainable(self._mappers), self.options.mapper_learning_rate
        )
        self.optimisers.append(self._of_mappers)

    def _specs(self) -> list[CoderSpec]:
        options, pictures = self.options, self.data.pictures.training
        banks = (min(options.bank, len(pictures[domain])) for domain in (self.target, self.source))
        return [
            spec.model_copy(update={"bank": bank, "neighbours": options.neighbours})
            for spec, bank in zip(super()._specs(), banks, strict=True)
        ]

    @torch.no_grad()
    def enter(self, stage: str) -> None:
        if stage != "cycle":
            return
        for side, mapper in enumerate(reversed(self._mappers)):
            count = len(mapper.bank)
            steps = range(math.ceil(count / self.options.batch_size))
            batches = [self.draw(self._domains[side], step) for step in steps]
            with evaluating(self.coder):
                codes = [self.coder.encoder(batch.pictures, side) for batch in batches]
            mapper.bank.copy_(torch.cat(codes)[:count])
            mapper.filled.fill_(True)
            labels = [batch.labels for batch in batches if batch.labels is not None]
            if labels and isinstance(self.task, CodeClassifier):
                self.task.bank_labels.copy_(torch.cat(labels)[:count])

    def step(self, number: int, spent: float) -> Losses:
        if self.stages.name != "cycle":
            return super().step(number, spent)
        encode, decoders, nearness, cycles = self.coder.encoder, self.coder.decoders, [], []
        with evaluating(self.coder):
            for side, mapper in enumerate(self._mappers):
                pictures = self.draw(self._domains[side], number).pictures
                codes = encode(pictures, side).detach()
                mixed = mapper(codes)
                restored = decoders[side](encode(decoders[1 - side](mixed), 1 - side))
                nearness.append(F.mse_loss(mixed, codes))
                cycles.append(F.l1_loss(restored, pictures))
        losses = {"nearness": torch.stack(nearness).sum(), "cycle": torch.stack(cycles).sum()}
        total = losses["nearness"] + losses["cycle"]
        return numbers(losses) if descend({self._of_mappers: total}) else None
