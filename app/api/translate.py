"""POST /translate."""

from typing import Annotated, get_args

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import Field

from app.api.dependencies import ServiceDep
from models.spec.requests import DEFAULT_MODEL, Format, TranslateRequest

router = APIRouter(tags=["translate"])


class TranslateForm(TranslateRequest):
    image: UploadFile
    model: str = Field(DEFAULT_MODEL, description="A model's name, or a checkpoint's NAME@STEP.")


@router.post(
    "/translate",
    response_class=Response,
    responses={200: {"content": {f"image/{name}": {} for name in get_args(Format)}}},
)
def translate(
    form: Annotated[TranslateForm, Form(media_type="multipart/form-data")], service: ServiceDep
) -> Response:
    """Translate one picture. The result has the input's size."""
    model = service.store.models.get(form.model)
    request = TranslateRequest(**form.model_dump(exclude={"image", "model"}))
    answer = service.translate(form.image.file.read(), model, request)
    return Response(answer.content, media_type=answer.media_type)
