"""The HTTP API, with a module per resource."""

import contextlib
import threading
from collections.abc import AsyncIterator
from importlib.metadata import version

from anyio import to_thread
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from app.api import (
    datasets,
    generate,
    health,
    jobs,
    methods,
    metrics,
    models,
    page,
    predict,
    problems,
    translate,
)
from app.api.dependencies import refuse_dropped_input
from app.api.guard import Guard, Overload
from app.api.observe import Observe
from models.errors import Unavailable
from worker.service import Service
from worker.upkeep import keep_up

FIELDS_BYTES = 2**16  # what a request may hold beside its files


def create_app(service: Service, key_digest: str | None = None) -> FastAPI:
    settings = service.settings

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Each waiting translation holds a thread, and other routes need some too.
        to_thread.current_default_thread_limiter().total_tokens = settings.max_waiting + 40
        with contextlib.suppress(Unavailable):
            service.queue.check_ready()  # Starts the embedded worker.
        keep_up(service.store, service.queue, until=(stopped := threading.Event()))
        yield
        stopped.set()
        await to_thread.run_sync(service.queue.close)

    # The guard checks the key. This only gives /docs a place to enter it.
    documented_key = [Depends(HTTPBearer(auto_error=False))] if key_digest else []
    app = FastAPI(
        title="Zorse",
        summary="Train and serve image-to-image translation.",
        version=version("zorse"),
        lifespan=lifespan,
        redoc_url=None,
        dependencies=[Depends(refuse_dropped_input), *documented_key],
        responses=problems.DOCUMENTED,
    )
    app.state.service, app.state.metrics = service, metrics.Metrics(service)
    app.state.closing = False
    app.add_middleware(
        translate.BodyLimit,
        waiting=settings.max_image_bytes + FIELDS_BYTES,
        as_job=settings.max_dataset_bytes + FIELDS_BYTES,
    )
    problems.install(app)
    app.add_middleware(Overload, room=service.room)
    app.add_middleware(Guard, key_digest=key_digest)
    app.add_middleware(Observe, record=app.state.metrics.record)
    for router in (translate.router, methods.router, health.router, metrics.router):
        app.include_router(router)
    for router, limit in (
        (datasets.router, settings.max_dataset_bytes),
        (models.router, settings.max_model_bytes),
        (predict.router, settings.max_image_bytes),
        (generate.router, 0),
        (jobs.router, 0),
    ):
        app.include_router(router, max_body_size=limit + FIELDS_BYTES)
    page.install(app)
    return app
