"""Every error as an RFC 9457 problem whose `detail` names the cause and the remedy."""

from collections.abc import Mapping
from http.client import responses
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.translate import wants_job
from models.errors import (
    Conflict,
    DiskFull,
    Dropped,
    Expired,
    Invalid,
    NotFound,
    Outage,
    TooLarge,
    Unavailable,
    ZorseError,
)
from models.spec.base import explain
from worker.failures import as_error, is_disk_full
from worker.operations.waiting import AS_A_JOB

MEDIA_TYPE = "application/problem+json"
_STATUSES = {
    Invalid: 422, TooLarge: 413, NotFound: 404, Conflict: 409, Expired: 410, Dropped: 499,
    Unavailable: 503, Outage: 503, DiskFull: 507,
}  # fmt: skip


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": text, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, text in (("4XX", "A problem with the request"), ("503", "Try again later"))
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    # JSON can smuggle in half a surrogate pair, which could not be sent back.
    text = detail.encode(errors="replace").decode()
    body = Problem(title=responses.get(status, "Client Closed Request"), status=status, detail=text)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def problem_of(raised: Exception) -> JSONResponse:
    error = as_error(raised)
    status = _STATUSES.get(type(error), 500)
    return problem(status, str(error), {"Retry-After": "2"} if status == 503 else None)


def _body_too_large(scope: Scope) -> JSONResponse:
    waits = scope["path"] == "/translate" and not wants_job(Headers(scope=scope))
    return problem(
        413,
        f"The upload is too large: this route takes up to {scope[MAX_BODY_SIZE_SCOPE_KEY]:,} "
        f"bytes. {AS_A_JOB if waits else 'Send less'}, or raise the matching ZORSE_MAX_*_BYTES "
        "setting.",
    )


class _ExplainBodyLimit:
    """When Content-Length is over the limit, Starlette answers in plain text, past any handler."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_explained(message: Message) -> None:
            nonlocal replaced
            refused = message.get("status") == 413
            if refused and Headers(raw=message["headers"])["content-type"] != MEDIA_TYPE:
                replaced = True
                await _body_too_large(scope)(scope, receive, send)
            elif not replaced:
                await send(message)

        await self._app(scope, receive, send_explained)


def install(app: FastAPI) -> None:
    app.add_middleware(_ExplainBodyLimit)

    @app.exception_handler(OSError)
    @app.exception_handler(ZorseError)
    async def ours(request: Request, raised: Exception) -> JSONResponse:
        if is_disk_full(raised):
            request.app.state.service.store.free_reserve()
        return problem_of(raised)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        errors = error.errors()
        if errors[0]["type"] == "json_invalid":
            return problem(400, f"The body is not valid JSON: {errors[0]['ctx']['error']}.")
        if isinstance(error.body, bytes) or (error.body is None and errors[0]["loc"] == ("body",)):
            return problem(415, "Send a JSON body, with Content-Type: application/json.")
        return problem(422, explain(e | {"loc": e["loc"][1:]} for e in errors))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> JSONResponse:
        if is_disk_full(error):  # while the upload was spooled
            return problem_of(error)
        if error.status_code == 413:
            return _body_too_large(request.scope)
        detail = error.detail
        if error.status_code in (404, 405):
            detail = (
                f"There is no {request.method} {request.scope['path']}. /docs lists the routes."
            )
        return problem(error.status_code, detail, error.headers)
