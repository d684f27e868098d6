"""Decide who may call, and whether there is room, before any body is read."""

import ipaddress
import secrets

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem, problem_of
from app.api.translate import wants_job
from models.errors import Unavailable
from worker.operations.room import WaitingRoom
from worker.records.keys import digest

_PUBLIC = ("/", "/health", "/ready", "/docs", "/openapi.json")
_WAITING = ("/translate", "/predict", "/generate", "/datasets", "/models")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, key_digest: str | None) -> None:
        self._app, self._digest = app, key_digest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self._digest:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = secrets.compare_digest(digest(given.strip().encode("latin-1")), self._digest)
            public = scope["path"] in _PUBLIC or scope["path"].startswith("/static/")
            if public or (right and scheme.lower() == "bearer"):
                return None
            detail = "The API key is missing or wrong. Send it as 'Authorization: Bearer KEY'."
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        # With no key, a web page must not be able to reach us through its visitor's browser.
        host = headers.get("host", "").lower()
        if not is_loopback(host[1:].partition("]")[0] if "[" in host else host.partition(":")[0]):
            return problem(403, "Only localhost is served. Set ZORSE_API_KEY to allow other hosts.")
        if scope["method"] != "GET" and headers.get("origin") not in (None, f"http://{host}"):
            return problem(403, "Requests from another site's page are refused.")
        return None


class Overload:
    def __init__(self, app: ASGIApp, room: WaitingRoom) -> None:
        self._app, self._room = app, room

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope.get("method") == "POST" and scope["path"] in _WAITING:
            try:
                if not wants_job(Headers(scope=scope)):
                    self._room.check_space()
            except Unavailable as error:
                app = problem_of(error)
        await app(scope, receive, send)
