"""GET /health and /ready."""

from fastapi import APIRouter

from app.api.dependencies import ServiceDep

router = APIRouter(tags=["health"])


@router.get("/health")
async def health() -> dict[str, str]:
    """The API process is alive."""
    return {"status": "ok"}


@router.get("/ready")
def ready(service: ServiceDep) -> dict[str, str]:
    """A worker can translate. Otherwise 503, with the reason."""
    service.check_ready()
    return {"status": "ready"}
