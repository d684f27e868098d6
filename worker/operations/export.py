"""The export operation: a stored model in, a checked ONNX file out."""

from models.inference.export import export_onnx
from worker.files import Files
from worker.operations.child import operation_main
from worker.operations.messages import Message, Progress
from worker.operations.source import source_path
from worker.settings import Settings


def run(message: Message, settings: Settings, files: Files, progress: Progress) -> Message:
    files.write(message.fields["target"], export_onnx(source_path(message, files)))
    return Message()


main = operation_main(run)
