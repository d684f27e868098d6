"""`zorse serve`, `zorse worker` and `zorse health`."""

import contextlib
import resource
import signal
import socket
import sys
import threading
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.console import console
from models.errors import Invalid, Unavailable

if TYPE_CHECKING:
    from worker.queues.celery_client import CeleryQueue
    from worker.settings import Settings

Port = Annotated[int, typer.Option(min=0, max=65535)]


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs an API key.")] = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Start the API and the page. Without ZORSE_REDIS_URL it also does the work."""
    import uvicorn

    from app.api import create_app
    from app.api.guard import is_loopback
    from worker.queues.local import LocalQueue
    from worker.records.keys import digest, stored_digest
    from worker.service import Service
    from worker.store import Store

    settings = _server_settings()
    store = Store(settings)
    key_digest = settings.api_key and digest(settings.api_key.encode())
    if not (key_digest or is_loopback(host)):
        key_digest, key = stored_digest(store.engine)
        if key:
            console.print(f"Made an API key. Keep it, since it is not shown again: {key}")
    queue = _celery(settings) if settings.redis_url else LocalQueue(store)
    _allow_open_files()
    app = create_app(Service(store, queue), key_digest)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.closing = True  # Event streams would otherwise hold it open.
            await super().shutdown(sockets)

    options = uvicorn.Config(
        app, host, port, log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
    with contextlib.suppress(KeyboardInterrupt):
        Server(options).run()


def worker(
    queue: Annotated[
        Literal["translate", "jobs"] | None, typer.Option(help="By default, both.")
    ] = None,
) -> None:
    """Take work from Celery on ZORSE_REDIS_URL."""
    from worker.files import open_files
    from worker.processes import repeat
    from worker.queues.crew import run_crew
    from worker.store import Store
    from worker.upkeep import TIDY_EVERY_S, keep_up

    settings, stop = _server_settings(), threading.Event()
    celery = _celery(settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if queue == "translate":  # It needs no database.
        repeat("Tidying", open_files(settings).trim, TIDY_EVERY_S, stop)
    else:
        keep_up(Store(settings), celery, stop)  # So jobs recover even with no API up.
    run_crew(queue, settings, stop)


def health(part: Literal["api", "translate", "jobs"], port: Port = 8000) -> None:
    """Exit with 0 if the API, or the worker for that queue, is alive on this machine."""
    if part == "api":
        from http.client import HTTPConnection

        (connection := HTTPConnection("127.0.0.1", port, timeout=5)).request("GET", "/health")
        alive = connection.getresponse().status == 200
    else:
        from worker.queues.crew import queues_of
        from worker.settings import Settings

        alive = all(map(_celery(Settings()).runs_here, queues_of(part)))
    if not alive:
        raise Unavailable(f"This machine's '{part}' is not answering.")


def _server_settings() -> Settings:
    from worker.logs import start_logging
    from worker.settings import Settings

    settings = Settings()
    settings.log_level = settings.log_level or "info"
    settings.log_format = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    start_logging(settings)
    return settings


def _celery(settings: Settings) -> CeleryQueue:
    from worker.queues.celery_client import CeleryQueue

    if not settings.redis_url:
        raise Invalid("Set ZORSE_REDIS_URL. Without Redis, `zorse serve` does the work itself.")
    return CeleryQueue(settings.redis_url, settings.max_waiting)


def _allow_open_files() -> None:
    """An uploaded folder holds a file open per large picture, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**16)), hard))
