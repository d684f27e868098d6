"""What CoGAN and the BiGANs share: small square pictures, and a task network beside them."""

from copy import deepcopy

import torch
from torch import Tensor

from models.losses.task import task_loss
from models.methods.base import Losses, Method
from models.methods.optimisers import descend, numbers, optimiser_for, trainable
from models.networks.base import Network, TaskNetwork
from models.networks.batches import stretched
from models.spec.architecture import CODER_PX
from models.spec.base import Domain
from models.spec.labels import Labelled
from models.spec.preset import Output
from models.training.data import Drawn


class Coupled(Method):
    options: Labelled
    warns_from = 0.9
    made: torch.nn.ModuleList  # what reads the job's source, then what reads its target
    task: TaskNetwork | None
    baseline: TaskNetwork | None

    @property
    def classes(self) -> list[str]:
        labels = self.data.pictures.labels
        return labels.classes.names if labels else []

    def set_task(self, task: TaskNetwork | None) -> None:
        """With a copy that learns from the source's labels alone. Call it last."""
        self.task = task
        self.baseline = deepcopy(task) if self.options.source_only else None
        self.place()
        if self.baseline:
            self._of_baseline = optimiser_for(trainable([self.baseline]), self.options, critic=True)
            self.optimisers.append(self._of_baseline)

    def draw(self, domain: Domain, number: int) -> Drawn:
        drawn = self.data.draw(domain, number)
        return drawn._replace(pictures=stretched(drawn.pictures, CODER_PX, CODER_PX))

    def finish_step(self, losses: dict[str, Tensor], labelled: Drawn) -> Losses:
        """The baseline learns from every batch of labels that the task network does."""
        if self.baseline and labelled.labels is not None:
            with self.autocast():
                losses["source"] = task_loss(self.baseline(labelled.pictures), labelled.labels)
            if not descend({self._of_baseline: losses["source"]}):
                return None
        return numbers(losses)

    def served(self, output: Output) -> Network:
        reads_target = output.use == "translate" and output.domain == self.target
        network = self.task if output.use == "predict" else self.made[reads_target]
        assert isinstance(network, Network)
        return network

    def compared(self) -> dict[str, TaskNetwork]:
        networks = {"source_only": self.baseline, "adapted": self.task}
        return {name: network for name, network in networks.items() if network}
