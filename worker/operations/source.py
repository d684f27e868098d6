"""Find the file that an operation reads."""

from pathlib import Path

from worker.files import Files
from worker.operations.messages import Message
from worker.records.models import model_path


def source_path(message: Message, files: Files) -> Path:
    """The command line names a path of its own; uploads and stored models come by key."""
    if "path" in message.fields:
        return Path(message.fields["path"])
    return model_path(files, message.fields["key"])
