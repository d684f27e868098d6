"""Find the file that an operation reads."""

from pathlib import Path

from worker.files import Files
from worker.operations.messages import Message


def source_path(message: Message, files: Files) -> Path:
    """The command line names a path of its own; uploads and stored models come by key."""
    if "path" in message.fields:
        return Path(message.fields["path"])
    return files.local_path(message.fields["key"])
