"""The dataset operation: check what a user packed, and store it."""

from pathlib import Path

from models.spec.requests import DatasetRequest
from worker.datasets.packing import pack
from worker.datasets.samples import write_samples
from worker.files import Files
from worker.operations.child import operation_main
from worker.operations.messages import Message, Progress
from worker.operations.source import source_path
from worker.settings import Settings


def run(message: Message, settings: Settings, files: Files, progress: Progress) -> Message:
    request = DatasetRequest(**message.fields["request"])
    key = message.fields["target"]
    with files.create(key) as target, files.create(message.fields["samples"]) as samples:
        report = pack(source_path(message, files), target, settings, request)
        target.flush()
        report.samples = write_samples(Path(target.name), report, samples)
    return Message(report.model_dump())


main = operation_main(run)
