"""Semantic consistency (Hoffman et al., 2018): translation leaves a task network's answer alone."""

import torch
from torch import Tensor

from models.losses.passes import Passes
from models.losses.task import task_loss
from models.losses.term import Term
from models.spec.base import Domain


class Semantic(Term):
    def __init__(self, source: Domain, true_labels: bool) -> None:
        super().__init__(source)
        self.true_labels = true_labels

    def generator_loss(self, passes: Passes) -> Tensor:
        network, labels = passes.task_network, passes.labels
        assert network is not None and labels is not None
        if not self.true_labels:
            with torch.no_grad():
                labels = network(passes.real(self.source)).argmax(1)
        return task_loss(network(passes.fake(self.source)), labels)
