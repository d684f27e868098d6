"""What the commands for stored data sets, models and jobs share."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from models.spec.base import Name

if TYPE_CHECKING:
    from worker.records.types import Page


def checked_name(name: str) -> str:
    return TypeAdapter(dict[str, Name]).validate_python({"name": name})["name"]


def everything[Item](
    page: Callable[[str, int], Page[Item]], cursor: Callable[[Item], str]
) -> Iterator[Item]:
    after = ""
    while items := page(after, 1000).data:
        yield from items
        after = cursor(items[-1])
