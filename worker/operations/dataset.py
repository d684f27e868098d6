"""The dataset operation: check what a user packed, and store it."""

from models.spec.requests import DatasetRequest
from worker.datasets.packing import pack
from worker.files import Files
from worker.operations.messages import Message, Progress
from worker.operations.source import source_path
from worker.settings import Settings


def run(message: Message, settings: Settings, files: Files, progress: Progress) -> Message:
    request = DatasetRequest(**message.fields["request"])
    with files.create(message.fields["target"]) as target:
        report = pack(source_path(message, files), target, settings, request)
    return Message(report.model_dump())
