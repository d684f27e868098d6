"""/datasets."""

import shutil
import tempfile
import warnings
import zipfile
from typing import IO, Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import Field

from app.api.dependencies import AttendedService, Paging, ServiceDep
from models.errors import Invalid
from models.spec.base import Name
from models.spec.requests import DatasetRequest
from worker.records.types import Dataset, Page

# Starlette holds each small file in memory, so larger sets should come as one archive.
MAX_LOOSE_FILES = 10_000

router = APIRouter(prefix="/datasets", tags=["datasets"])


class DatasetForm(DatasetRequest):
    name: Name
    file: UploadFile | None = Field(None, description="A zip or tar of the folders.")
    a: list[UploadFile] = Field([], description="Instead of `file`: the pictures of domain A.")
    b: list[UploadFile] = Field([], description="Instead of `file`: the pictures of domain B.")


@router.post("", status_code=201, form_limits={"max_files": MAX_LOOSE_FILES})
def add_dataset(
    form: Annotated[DatasetForm, Form(media_type="multipart/form-data")], service: AttendedService
) -> Dataset:
    """Check and store a data set. Its report names the files that were left out."""
    if bool(form.file) == bool(form.a or form.b):
        raise Invalid("Send either an archive as `file`, or pictures as `a` and `b`.")
    request = DatasetRequest(**form.model_dump(include=set(DatasetRequest.model_fields)))
    if form.file:
        return service.add_dataset(form.name, form.file.file, request)
    with tempfile.TemporaryFile(dir=service.settings.data_dir) as packed:
        _pack({"trainA": form.a, "trainB": form.b}, packed)
        packed.seek(0)
        return service.add_dataset(form.name, packed, request)


def _pack(folders: dict[str, list[UploadFile]], target: IO[bytes]) -> None:
    # Two cameras both write IMG_0001. Zip keeps both, with a warning.
    warnings.filterwarnings("ignore", "Duplicate name", module="zipfile")
    with zipfile.ZipFile(target, "w") as archive:
        for folder, uploads in folders.items():
            for upload in uploads:
                name = (upload.filename or "").rpartition("/")[2][-255:] or "unnamed"
                with archive.open(f"{folder}/{name}", "w", force_zip64=True) as member:
                    shutil.copyfileobj(upload.file, member)


@router.get("")
def list_datasets(paging: Paging, service: ServiceDep) -> Page[Dataset]:
    return service.store.datasets.page(paging.after, paging.limit)


@router.get("/{name}")
def get_dataset(name: str, service: ServiceDep) -> Dataset:
    return service.store.datasets.get(name)


@router.get(
    "/{name}/samples/{folder}/{number}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}, "image/png": {}}}},
)
def get_sample(name: str, folder: str, number: int, service: ServiceDep) -> Response:
    """One of the pictures in the report's `samples`, counted from 0, at up to 1,024 px."""
    answer = service.sample(service.store.datasets.get(name), folder, number)
    return Response(answer.content, media_type=answer.media_type)


@router.delete("/{name}", status_code=204)
def delete_dataset(name: str, service: ServiceDep) -> None:
    service.store.datasets.delete(name)
