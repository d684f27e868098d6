"""/models."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import Field

from app.api.dependencies import AttendedService, Paging, ServiceDep
from app.api.downloads import ANY_FILE, download
from models.errors import Invalid
from models.spec.base import Name
from models.spec.requests import ExportFormat, ImportRequest
from worker.records.types import Model, Page

router = APIRouter(prefix="/models", tags=["models"])


class ModelForm(ImportRequest):
    name: Name
    file: UploadFile | None = Field(None, description="A generator's .pth, or a Zorse model.")
    checkpoint: str | None = Field(None, description="Instead of `file`: NAME@STEP, to keep it.")


@router.post("", status_code=201)
def add_model(
    form: Annotated[ModelForm, Form(media_type="multipart/form-data")], service: AttendedService
) -> Model:
    """Import a model. Its architecture is recognised from its tensors."""
    request = ImportRequest(scale=form.scale, size=form.size)
    if form.file and not form.checkpoint:
        return service.add_model(form.name, form.file.file, request)
    if form.checkpoint and not form.file:
        return service.add_model(form.name, service.store.models.get(form.checkpoint), request)
    raise Invalid("Send either `file` or `checkpoint`.")


@router.get("")
def list_models(paging: Paging, service: ServiceDep) -> Page[Model]:
    return service.store.models.page(paging.after, paging.limit)


@router.get("/{name}")
def get_model(name: str, service: ServiceDep) -> Model:
    return service.store.models.get(name)


@router.get("/{name}/export", response_class=Response, responses=ANY_FILE)
def export_model(
    name: str, service: AttendedService, format: ExportFormat = "safetensors"
) -> Response:
    """One file: safetensors, which any Zorse can import, or ONNX, checked against the model."""
    model = service.store.models.get(name)
    return download(service.export(model, format), f"{model.name}.{format}")


@router.delete("/{name}", status_code=204)
def delete_model(name: str, service: ServiceDep) -> None:
    service.store.models.delete(name)
