"""Records as callers see them. Fields marked `exclude` never leave the service."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, computed_field

from models.errors import Invalid
from models.spec.bands import Bands
from models.spec.base import Domain, Use
from models.spec.card import Card
from models.spec.training import Budget

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
ACTIVE: tuple[Status, ...] = ("queued", "running")
Lane = Literal["long", "short"]  # Each has its own slot, so short jobs never wait behind training.
LANES: dict[str, Lane] = {
    "train": "long", "evaluate": "short", "predict": "short", "translate": "short",
}  # fmt: skip
LISTED = 100  # A report names this many files of each kind, and counts the rest.


class Page[Item](BaseModel):
    data: list[Item]
    has_more: bool

    @classmethod
    def of(cls, items: list[Item], limit: int) -> Self:
        """`items` holds one more than `limit` if there are more."""
        return cls(data=items[:limit], has_more=len(items) > limit)


class Job(BaseModel):
    id: str
    kind: str
    status: Status
    progress: float
    request: dict[str, Any]
    more_budget: list[Budget] = Field(description="What resumes have added to the request's.")
    result: dict[str, Any] | None
    error: str | None
    attempt: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expired: bool = Field(description="Whether its upload and its output file are gone.")
    inputs: dict[str, str] = Field(exclude=True)
    output_key: str | None = Field(exclude=True)
    state_key: str | None = Field(exclude=True)


class Event(BaseModel):
    id: int
    type: str
    data: dict[str, Any]


class Model(Card):
    """A card under its name."""

    name: str
    shipped: bool = False
    key: str = Field(exclude=True)

    @computed_field(description="The routes that serve it.")  # type: ignore[prop-decorator]
    @property
    def uses(self) -> list[Use]:
        return self.architecture.uses

    def used_to(self, use: Use) -> Self:
        if use not in self.uses:
            own = self.uses[0]
            raise Invalid(
                f"Model '{self.name}' cannot {use}. Use POST /{own} or `zorse {own}` with it."
            )
        return self


class Checkpoint(BaseModel):
    step: int
    model: str = Field(description="The name to serve it by.")


class SkippedFile(BaseModel):
    file: str
    reason: str


class Repeat(BaseModel):
    file: str
    same_as: str


class Sizes(BaseModel):
    """Width and height, by area."""

    smallest: tuple[int, int]
    largest: tuple[int, int]


class Report(BaseModel):
    """Each list names the first 100 files."""

    domains: dict[Domain, str] = Field(description="What became A, and what B.")
    counts: dict[str, int] = Field(description="Usable pictures per folder.")
    paired: bool = Field(description="Whether the upload said that same-named files are pairs.")
    same_named: dict[str, int] = Field(description="Names found in both A and B, per split.")
    short_side: dict[str, int] = Field(description="The median per folder, in px.")
    sizes: dict[str, Sizes]
    scans: bool = Field(description="Whether jobs read them in windows by default.")
    bands: dict[Domain, Bands] = Field(description="Of the training pictures. Grey is one band.")
    classes: dict[str, dict[str, int]] = Field(
        description="Pictures per class, for each folder with subfolders or of masks."
    )
    ignore_index: int | None = Field(description="The masks' value for pixels without a class.")
    samples: dict[str, list[str]] = Field(
        {}, description="Per folder, the files that GET /datasets/{name}/samples shows."
    )
    skipped_count: int
    skipped: list[SkippedFile] = Field(description="Left out: damaged, too large or misplaced.")
    blank_count: int
    blank: list[str] = Field(description="Of one colour.")
    duplicate_count: int
    duplicates: list[Repeat] = Field(description="With the pixels of another in their split.")
    test_in_train_count: int
    test_in_train: list[Repeat] = Field(description="Also if resized or saved again.")


class Dataset(BaseModel):
    name: str
    report: Report
    created_at: datetime
    key: str = Field(exclude=True)
