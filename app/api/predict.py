"""POST /predict."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import BaseModel, Field

from app.api.dependencies import AttendedService
from models.spec.base import Spec

router = APIRouter(tags=["predict"])


class PredictForm(Spec):
    image: UploadFile
    model: str = Field(description="A task network, such as NAME-task.")


class Prediction(BaseModel):
    label: str
    scores: dict[str, float] = Field(description="Each class's probability.")


@router.post("/predict", response_model=Prediction, responses={200: {"content": {"image/png": {}}}})
def predict(
    form: Annotated[PredictForm, Form(media_type="multipart/form-data")], service: AttendedService
) -> Response:
    """A picture's class or, from a model trained on masks, an index PNG of the picture's size."""
    answer = service.predict(form.image.file, service.store.models.get(form.model))
    return Response(answer.content, media_type=answer.media_type)
