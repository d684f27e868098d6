"""The resume state: everything about a run that its pictures do not hold."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch

from models.errors import Invalid
from models.spec.options import Options
from models.training.plan import Plan
from models.training.recovery import Recovery
from models.training.regions import Parts
from models.training.schedule import Position
from models.training.selection import Best

FORMAT_VERSION = 1


@dataclass
class State:
    plan: Plan
    parts: Parts | None
    position: Position
    method: dict[str, Any] = field(default_factory=dict)
    regions: dict[str, torch.Tensor] = field(default_factory=dict)
    credits: list[str] = field(default_factory=list)
    recovery: Recovery = field(default_factory=Recovery)
    best: dict[str, Best] = field(default_factory=dict)  # by model name
    warned: list[str] = field(default_factory=list)
    reviewed_step: int = 0
    reviewed_spent: float = 0

    def dump(self) -> bytes:
        # Plain containers only, so that reading never has to run code.
        fields = vars(self) | {
            "format_version": FORMAT_VERSION,
            "plan": self.plan.model_dump(mode="json"),
            "position": vars(self.position),
            "recovery": vars(self.recovery),
            "best": {name: vars(best) for name, best in self.best.items()},
        }
        buffer = io.BytesIO()
        torch.save(fields, buffer)
        return buffer.getvalue()

    @classmethod
    def read(cls, path: Path, options: type[Options]) -> Self:
        fields = torch.load(path, map_location="cpu", weights_only=True)
        if fields.pop("format_version") != FORMAT_VERSION:
            raise Invalid("The checkpoint comes from a newer Zorse. Upgrade to resume this job.")
        fields["plan"] = Plan(**fields["plan"] | {"options": options(**fields["plan"]["options"])})
        fields["position"] = Position(**fields["position"])
        fields["recovery"] = Recovery(**fields["recovery"])
        fields["best"] = {name: Best(**best) for name, best in fields["best"].items()}
        return cls(**fields)
