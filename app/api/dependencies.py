"""What the routes share."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header, Query, Request
from pydantic import Field

from models.errors import Invalid
from models.spec.base import Spec
from worker.operations.messages import Caller
from worker.service import Service

_REPEATABLE = ("a", "b")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _attended(request: Request) -> AsyncIterator[Service]:
    """The service for a route that waits on a worker. It drops the work if the client goes."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    watching = asyncio.create_task(watch())  # The body has been read by now.
    try:
        yield (await _service(request)).on_behalf_of(Caller(gone=watching.done))
    finally:
        watching.cancel()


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
AttendedService = Annotated[Service, Depends(_attended, scope="function")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="Any text of your own. The same request with it gives the same job again.",
    ),
]
Paging = Annotated[_Paging, Query()]
