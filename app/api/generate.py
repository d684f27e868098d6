"""POST /generate."""

from fastapi import APIRouter, Response

from app.api.dependencies import AttendedService
from models.spec.requests import GenerateRequest

router = APIRouter(tags=["generate"])


@router.post(
    "/generate",
    response_class=Response,
    responses={200: {"content": {"image/png": {}, "application/zip": {}}}},
)
def generate(request: GenerateRequest, service: AttendedService) -> Response:
    """Samples of a model that draws from noise."""
    answer = service.generate(request)
    return Response(answer.content, media_type=answer.media_type)
