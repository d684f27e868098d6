"""`zorse job`."""

from typing import Annotated

import typer

from app.cli.library import everything
from app.cli.session import open_service

group = typer.Typer(help="List, cancel and delete jobs.", no_args_is_help=True)
JobArgument = Annotated[str, typer.Argument(help="The job's id, or the name of its model.")]


@group.command("list")
def list_jobs() -> None:
    """Print each job's id, kind, model, status and progress, newest first."""
    with open_service() as service:
        for job in everything(service.store.jobs.page, lambda j: j.id):
            model = job.request["name" if job.kind == "train" else "model"]
            print(job.id, job.kind, model, job.status, f"{job.progress:.0%}", sep="\t")


@group.command("cancel")
def cancel_job(job: JobArgument) -> None:
    """Stop a job. `zorse resume` continues it."""
    with open_service() as service:
        service.store.jobs.cancel(service.store.jobs.by_name_or_id(job).id)


@group.command("delete")
def delete_job(job: JobArgument) -> None:
    """Delete an ended job with its checkpoints, and free the names it reserved."""
    with open_service() as service:
        service.store.jobs.delete(service.store.jobs.by_name_or_id(job).id)
