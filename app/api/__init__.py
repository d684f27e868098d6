"""The HTTP API, with a module per resource."""

import contextlib
import threading
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path

from anyio import to_thread
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from app.api import datasets, generate, health, jobs, methods, models, predict, problems, translate
from app.api.dependencies import refuse_dropped_input
from app.api.guard import Guard
from models.errors import Unavailable
from worker.processes import repeat
from worker.service import Service

WEB = Path(__file__).parents[1] / "web"
RECONCILE_EVERY_S = 2
FIELDS_BYTES = 2**16  # what a request may hold beside its files


def create_app(service: Service) -> FastAPI:
    settings = service.settings

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Each waiting translation holds a thread, and other routes need some too.
        to_thread.current_default_thread_limiter().total_tokens = settings.max_waiting + 40
        with contextlib.suppress(Unavailable):
            service.queue.check_ready()  # Starts the embedded worker.
        stopped = threading.Event()
        repeat(service.reconcile, RECONCILE_EVERY_S, until=stopped)
        yield
        stopped.set()
        await to_thread.run_sync(service.queue.close)

    app = FastAPI(
        title="Zorse",
        summary="Train and serve image-to-image translation.",
        version=version("zorse"),
        lifespan=lifespan,
        redoc_url=None,
        dependencies=[Depends(refuse_dropped_input)],
        responses=problems.DOCUMENTED,
    )
    app.state.service = service
    app.add_middleware(
        translate.BodyLimit,
        waiting=settings.max_image_bytes + FIELDS_BYTES,
        as_job=settings.max_dataset_bytes + FIELDS_BYTES,
    )
    problems.install(app)
    app.add_middleware(Guard, api_key=settings.api_key)
    for router, limit in (
        (datasets.router, settings.max_dataset_bytes),
        (models.router, settings.max_model_bytes),
        (predict.router, settings.max_image_bytes),
        (generate.router, 0),
        (jobs.router, 0),
    ):
        app.include_router(router, max_body_size=limit + FIELDS_BYTES)
    for router in (translate.router, methods.router, health.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=WEB))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        policy = (
            "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; "
            "frame-ancestors 'none'"
        )
        return FileResponse(WEB / "index.html", headers={"Content-Security-Policy": policy})

    return app
