"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import Field

from models.errors import Invalid
from models.spec.base import Spec
from worker.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def refuse_query_on_writes(request: Request) -> None:
    """Otherwise `POST /translate?model=x` would quietly answer with the default model."""
    if request.method != "GET" and (names := list(request.query_params)):
        raise Invalid(f"Unknown query parameter '{names[0]}'. Send options in the request's body.")


class _Paging(Spec):
    after: str = Field("", description="The last name, or job id, of the previous page.")
    limit: int = Field(100, ge=1, le=1000)


ServiceDep = Annotated[Service, Depends(_service)]
Paging = Annotated[_Paging, Query()]
