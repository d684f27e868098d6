"""Give each request an id, a log line and a place in the latency figures."""

import asyncio
import logging
import re
import time
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem_of
from models.spec.card import new_id
from worker.logs import labelled

_PROBES = ("/health", "/ready", "/metrics")

log = logging.getLogger(__name__)


class Observe:
    def __init__(self, app: ASGIApp, record: Callable[[str, str, int, float], None]) -> None:
        self._app, self._record = app, record

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w.-]{1,100}", given, re.ASCII) else new_id()
        started, answered = time.perf_counter(), False

        async def send_noted(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                added = (
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                )
                message["headers"] = [*message.get("headers", ()), *added]
                seconds = time.perf_counter() - started
                # Once the reply is on its way.
                asyncio.get_running_loop().call_soon(self._note, scope, message["status"], seconds)
            await send(message)

        with labelled(request_id=request_id):
            try:
                await self._app(scope, receive, send_noted)
            except Exception as error:
                response = problem_of(error)  # which logs it
                if not answered:
                    await response(scope, receive, send_noted)
        return None

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        # Only routes and their methods become labels, so that no client can add series.
        route = getattr(scope.get("route"), "path", "")
        known = route and status != 405
        self._record(scope["method"] if known else "", route if known else "", status, seconds)
        fields = {"method": scope["method"], "path": scope["path"], "status": status}
        if job_id := scope.get("path_params", {}).get("id"):
            fields["job_id"] = job_id
        level = logging.DEBUG if scope["path"] in _PROBES else logging.INFO
        log.log(level, "Request", extra=fields | {"ms": round(1000 * seconds, 1)})
