"""What becomes of each file when a folder or an archive is translated."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from models.imaging.kinds import (
    SUFFIXES,
    VIDEO_CONTAINERS,
    is_picture_name,
    result_names,
    result_suffix,
    suffix_of,
)
from models.spec.card import Card
from models.spec.requests import Format, TranslateRequest
from worker.datasets.entries import stem_of

_LABEL_FOLDER = re.compile(r"(^|[-_ /])(mask|label|annot|annotation)s?/", re.IGNORECASE)


class Step(NamedTuple):
    result: str  # its name
    request: TranslateRequest | None  # Without one, the file is copied.


def plan(names: Sequence[str], request: TranslateRequest, card: Card) -> list[Step]:
    format: Format | None = request.format or card.needed_format
    pictures = set(filter(is_picture_name, names))
    # By name as well as by folder, since `with_mask` may be a class of photos.
    in_labels = set(filter(_LABEL_FOLDER.search, pictures))
    stems = {posixpath.basename(stem_of(name)) for name in pictures - in_labels}
    pictures -= {name for name in in_labels if posixpath.basename(stem_of(name)) in stems}

    def suffix_for(name: str) -> str:
        return result_suffix(name, format) if name in pictures else posixpath.splitext(name)[1]

    def request_for(name: str, result: str) -> TranslateRequest | None:
        if name in pictures and suffix_of(name) != suffix_of(result):
            return request.model_copy(update={"format": SUFFIXES[suffix_of(result)]})
        if suffix_of(name) in VIDEO_CONTAINERS:
            return request.model_copy(update={"format": None})
        return request if name in pictures else None

    results = zip(names, result_names(names, suffix_for), strict=True)
    return [Step(result, request_for(name, result)) for name, result in results]
