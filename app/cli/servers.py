"""`zorse serve` and `zorse worker`."""

import contextlib
import resource
import secrets
import signal
import threading
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.console import console
from models.errors import Invalid, ZorseError


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Start the API and the page. Without ZORSE_REDIS_URL it also does the work."""
    import uvicorn

    from app.api import create_app
    from app.api.guard import is_loopback
    from worker.queues import Queue
    from worker.queues.local import LocalQueue
    from worker.service import Service
    from worker.settings import Settings
    from worker.store import Store

    settings = Settings()
    store = Store(settings)
    if not (settings.api_key or is_loopback(host)):
        settings.api_key = stored_key(settings.data_dir / "api_key")
    queue: Queue
    if settings.redis_url:
        from worker.queues.celery_client import CeleryQueue

        queue = CeleryQueue(settings.redis_url, settings.max_waiting)
    else:
        queue = LocalQueue(store)
    _allow_open_files()
    uvicorn.run(
        create_app(Service(store, queue)),
        host=host,
        port=port,
        timeout_graceful_shutdown=5,  # An event stream would otherwise hold it open for ever.
    )


def stored_key(path: Path) -> str:
    if not path.exists() or not path.read_text().strip():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(32))
        console.print(f"Made an API key, kept in {path}: {path.read_text()}")
    return path.read_text().strip()


def _allow_open_files() -> None:
    """An uploaded folder holds a file open per large picture, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**16)), hard))


def worker(
    queue: Annotated[
        Literal["translate", "jobs"] | None, typer.Option(help="By default, both.")
    ] = None,
) -> None:
    """Take work from Celery on ZORSE_REDIS_URL."""
    from worker.jobs.supervisor import GRACE_S
    from worker.processes import Child
    from worker.settings import Settings

    settings = Settings()
    if not settings.redis_url:
        raise Invalid("Set ZORSE_REDIS_URL. Without Redis, `zorse serve` does the work itself.")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    names = [queue] if queue else ["translate", "jobs"]
    # A Celery worker each, so that no kind of work waits behind a training job.
    parts = {"translate": ["translate"], "jobs": ["long", "short"]}
    children = [
        Child("worker.queues.celery_worker", [part], settings)
        for name in names
        for part in parts[name]
    ]
    console.print(f"Taking work from: {', '.join(names)}")
    try:
        while not stop.is_set():
            if any(child.wait(0.2) for child in children):
                raise ZorseError("A Celery worker exited. Its log is above.")
    finally:
        for child in children:  # All at once, so that their times of grace do not add up.
            child.process.terminate()
        for child in children:
            child.wait(GRACE_S + 5)
            child.stop()
