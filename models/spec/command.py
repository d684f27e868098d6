"""The command line that asks for a job, for its model's card."""

import json
import shlex
from collections.abc import Sequence

from models.spec.methods import METHODS
from models.spec.training import Budget, TrainRequest

_PLAIN_FLAGS = ("method", "variant", "recipe", "direction", "seed", "init", "scale", "size")


def training_command(request: TrainRequest, more: Sequence[Budget]) -> str:
    words = ["zorse", "train", request.dataset, "--name", request.name, *_flags(request.budget)]
    entry = METHODS[request.method]
    own_size = entry.settle or (request.variant or request.recipe) in entry.sizes
    for name in _PLAIN_FLAGS:
        value = getattr(request, name)
        if value != TrainRequest.model_fields[name].default or (name == "size" and own_size):
            words += [f"--{name}", str(value)]
    for key, value in request.options.items():
        words += ["--option", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    commands = [words, *(["zorse", "resume", request.name, *_flags(budget)] for budget in more)]
    return " && ".join(map(shlex.join, commands))


def _flags(budget: Budget) -> list[str]:
    return (
        ["--minutes", f"{budget.minutes:g}"] if budget.minutes else ["--steps", f"{budget.steps}"]
    )
