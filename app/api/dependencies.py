"""What the routes share."""

from collections import Counter
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import Field

from models.errors import Invalid
from models.spec.base import Spec
from worker.service import Service

_REPEATABLE = ("a", "b")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def refuse_dropped_input(request: Request) -> None:
    """FastAPI would ignore these, so that `POST /translate?model=x` used the default model."""
    if request.method == "GET":
        return
    if names := list(request.query_params):
        raise Invalid(f"Unknown query parameter '{names[0]}'. Send options in the request's body.")
    if request.headers.get("content-type", "").startswith("multipart/"):
        counts = Counter(name for name, _ in (await request.form()).multi_items())
        for name, count in counts.items():
            if count > 1 and name not in _REPEATABLE:
                raise Invalid(f"The field '{name}' is given {count} times. Send it once.")


class _Paging(Spec):
    after: str = Field("", description="The last name, or job id, of the previous page.")
    limit: int = Field(100, ge=1, le=1000)


ServiceDep = Annotated[Service, Depends(_service)]
Paging = Annotated[_Paging, Query()]
