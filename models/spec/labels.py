"""The options of methods that train a task network on the source's labels."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from models.errors import Invalid
from models.spec.options import Options
from models.spec.preset import Facts, LabelKind, Preset

type Shares[Stage] = Annotated[
    dict[Stage, Annotated[float, Field(gt=0, le=1000)]], Field(min_length=1)
]

_HOW = {
    "classes": "a subfolder per class, such as trainA/cat/1.png",
    "masks": "same-named index PNGs in trainA_masks",
}


class Labelled(Options):
    labels: Literal["auto"] | LabelKind = Field(
        "auto", description="The source's labels that train NAME-task; `auto` asks the data."
    )
    source_only: bool | None = Field(
        None,
        description="Also train the unadapted network, to compare. By default, if the target has "
        "test labels.",
    )


def settled_labels(facts: Facts, given: Preset, method: str, usable: Sequence[LabelKind]) -> Preset:
    """`usable` is in order of preference."""
    asked = given.get("labels", "auto")
    wanted = usable if asked == "auto" else [asked]
    if asked not in ("auto", *usable):
        raise Invalid(f"For {method}, options.labels is auto, {' or '.join(usable)}.")
    if not (found := [kind for kind in wanted if kind in (*facts.labels, "none")]):
        raise Invalid(
            f"{method} needs labels of two or more classes in the domain that it starts from: "
            f"{', or '.join(_HOW[kind] for kind in wanted)}. Add them, or check `direction`."
        )
    compared = given.get("source_only")
    return {
        "labels": found[0],
        "source_only": facts.target_is_scored if compared is None else compared,
    }
