"""POST /translate."""

import re
from typing import Annotated, get_args

from fastapi import APIRouter, Form, Header, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.dependencies import AttendedService, IdempotencyKey
from models.spec.requests import DEFAULT_MODEL, Format, TranslateRequest
from worker.records.types import Job

router = APIRouter(tags=["translate"])


class TranslateForm(TranslateRequest):
    image: UploadFile = Field(description="A picture. A job also takes an archive or a video.")
    model: str = Field(DEFAULT_MODEL, description="A model's name, or a checkpoint's NAME@STEP.")


def wants_job(headers: Headers) -> bool:
    wishes = ",".join(headers.getlist("prefer"))
    return bool(re.search(r"(^|,)\s*respond-async\s*([,;]|$)", wishes, re.IGNORECASE))


class BodyLimit:
    """This route's depends on a header, and must be known before the body is read."""

    def __init__(self, app: ASGIApp, waiting: int, as_job: int) -> None:
        self._app = app
        self._limited = [RequestBodyLimitMiddleware(app, most) for most in (waiting, as_job)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ours = scope.get("path") == "/translate"
        app = self._limited[wants_job(Headers(scope=scope))] if ours else self._app
        await app(scope, receive, send)


@router.post(
    "/translate",
    response_class=Response,
    responses={
        200: {"content": {f"image/{name}": {} for name in get_args(Format)}},
        202: {"model": Job},
    },
)
def translate(
    form: Annotated[TranslateForm, Form(media_type="multipart/form-data")],
    service: AttendedService,
    http: Request,
    prefer: Annotated[str, Header(description="`respond-async` makes it a job.")] = "",
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Translate a file. The result has the input's size."""
    model = service.store.models.get(form.model)
    request = TranslateRequest(**form.model_dump(exclude={"image", "model"}))
    if wants_job(http.headers):
        job = service.translate_later(
            form.image.file, form.image.filename or "", model, request, idempotency_key
        )
        headers = {"Location": f"/jobs/{job.id}", "Preference-Applied": "respond-async"}
        return JSONResponse(job.model_dump(mode="json"), 202, headers)
    answer = service.translate(form.image.file, model, request)
    return Response(answer.content, media_type=answer.media_type)
