"""/jobs."""

from collections.abc import AsyncIterator
from typing import Annotated

import anyio
from fastapi import APIRouter, Body, Depends, Header, Path, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import PlainValidator

from app.api.dependencies import IdempotencyKey, Paging, ServiceDep
from app.api.downloads import ANY_FILE, download
from models.errors import Conflict, NotFound, Outage
from models.spec.requests import JobRequest, ResumeRequest, parse_job
from worker.records.jobs import preview_key
from worker.records.types import Checkpoint, Job, Page

POLL_EVERY_S = 0.25

router = APIRouter(prefix="/jobs", tags=["jobs"])


def _job(id: str, service: ServiceDep) -> Job:
    return service.store.jobs.get(id)


JobDep = Annotated[Job, Depends(_job)]
# Not a tagged union, whose errors would put the tag before every field's name.
JobBody = Annotated[
    JobRequest, Body(), PlainValidator(parse_job, json_schema_input_type=JobRequest)
]


@router.post("", status_code=202)
def submit_job(
    request: JobBody,
    service: ServiceDep,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    job = service.submit(request, idempotency_key)
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("")
def list_jobs(paging: Paging, service: ServiceDep) -> Page[Job]:
    """Newest first."""
    return service.store.jobs.page(paging.after, paging.limit)


@router.get("/{id}")
def get_job(job: JobDep) -> Job:
    return job


@router.get("/{id}/events", response_class=EventSourceResponse)
async def follow_job(
    job: JobDep,
    service: ServiceDep,
    http: Request,
    last_event_id: Annotated[int, Header(ge=0, lt=2**63)] = 0,
) -> AsyncIterator[ServerSentEvent]:
    """From the job's start or after Last-Event-ID, until it ends or the server stops."""
    while not http.app.state.closing:
        try:
            events, ended = await anyio.to_thread.run_sync(
                service.store.jobs.news, job.id, last_event_id
            )
        except NotFound:
            return  # deleted while we watched
        except Outage:
            events, ended = [], False
        for event in events:
            last_event_id = event.id
            yield ServerSentEvent(id=str(event.id), event=event.type, data=event.data)
        if ended:
            return
        if not events:
            await anyio.sleep(POLL_EVERY_S)


@router.get(
    "/{id}/previews/{name}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def get_preview(
    job: JobDep, name: Annotated[str, Path(pattern="^[0-9a-f]{1,32}$")], service: ServiceDep
) -> FileResponse:
    """Source pictures above their translations. `preview` events give the address."""
    try:
        return FileResponse(service.store.files.local_path(preview_key(job.id, name)))
    except NotFound:
        raise NotFound("The job has no such preview. Its events list them.") from None


@router.get("/{id}/checkpoints")
def list_checkpoints(job: JobDep, service: ServiceDep) -> Page[Checkpoint]:
    return Page(data=service.store.jobs.checkpoints(job.id), has_more=False)


@router.get("/{id}/result", response_class=Response, responses=ANY_FILE)
def get_result(job: JobDep, service: ServiceDep) -> Response:
    """The trained model, an evaluation's metrics, or the file of predictions or translations."""
    if not job.result:
        raise Conflict(f"The job has no result: its status is '{job.status}'.")
    if job.kind == "evaluate":
        return JSONResponse(job.result["metrics"])
    files = service.store.files
    if "file" in job.result:
        return download(files.open(service.output_key(job)), job.result["file"])
    model = files.open(service.store.jobs.model_key(job))
    return download(model, f"{job.request['name']}.safetensors")


@router.post("/{id}/cancel")
def cancel_job(job: JobDep, service: ServiceDep) -> Job:
    """Stop the job. It saves a checkpoint on its way out, and can be resumed."""
    return service.store.jobs.cancel(job.id)


@router.post("/{id}/resume")
def resume_job(job: JobDep, service: ServiceDep, request: ResumeRequest | None = None) -> Job:
    """Continue a canceled or failed job from its last checkpoint, or train a job further."""
    return service.resume(job.id, request.budget if request else None)


@router.delete("/{id}", status_code=204)
def delete_job(job: JobDep, service: ServiceDep) -> None:
    """Remove an ended job with its events and checkpoints. Its finished models stay."""
    service.store.jobs.delete(job.id)
