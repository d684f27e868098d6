"""Show a job's progress until it ends."""

import time
from typing import TYPE_CHECKING

import typer
from rich.progress import Progress, TaskID

from app.cli.console import console, progress_bar
from models.errors import ZorseError
from worker.records.types import Event, Job

if TYPE_CHECKING:
    from worker.service import Service

POLL_EVERY_S = 0.5
_CHANGES = {
    "object": ": an object changes",
    "look": ": the look changes",
    "redrawn": ": everything is redrawn",
}


def follow(service: Service, job_id: str) -> Job:
    """The job, once it has succeeded. Ctrl-C cancels it."""
    from worker.upkeep import reconcile

    jobs = service.store.jobs
    job, last_id, ended = jobs.get(job_id), 0, False
    console.print(f"Job {job_id}")
    # Earlier attempts have had their say.
    current = job.attempt == 1
    try:
        with progress_bar() as bar:
            task = bar.add_task("preparing", total=1)
            while not ended:
                events, ended = jobs.news(job_id, last_id)
                for event in events:
                    last_id = event.id
                    current |= event.type == "status" and event.data["attempt"] >= job.attempt
                    if current:
                        _show(event, bar, task)
                if not events:
                    reconcile(service.store, service.queue, only=job_id)
                    time.sleep(POLL_EVERY_S)
    except KeyboardInterrupt:
        jobs.cancel(job_id)
        if job.kind == "train":
            console.print(f"Saving a checkpoint. Continue with: zorse resume {job.request['name']}")
        raise typer.Exit(130) from None
    job = jobs.get(job_id)
    if not job.result:
        raise ZorseError(job.error or "The job was canceled.")
    return job


def _show(event: Event, bar: Progress, task: TaskID) -> None:
    data = event.data
    if event.type == "progress":
        doing = f"step {data['step']:,}" if "step" in data else ""
        bar.update(task, completed=data["progress"], description=doing)
    elif event.type == "plan":
        request = data["request"]
        what = _CHANGES.get(request["options"].get("changes"), "")
        console.print(
            f"Training {request['method']} ({request['recipe']}) on {data['device']}{what}."
        )
    elif event.type == "stage":
        console.print(f"Step {data['step']:,}: the {data['stage']} stage.")
    elif event.type == "scores":
        console.print(
            f"Step {data['step']:,}, {data['model']}: realism {data['realism']:.2f}, "
            f"structure {data['structure']:.2f}{' (best so far)' if data['best'] else ''}"
        )
    elif event.type == "warning":
        console.print(f"Warning: {data['message']}")
    elif event.type == "checkpoint" and not console.is_terminal:
        # A log file shows no bar until the end.
        console.print(f"{bar.tasks[0].percentage:.0f}%: saved {data['model']}")
