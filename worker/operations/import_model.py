"""The import operation: a user's checkpoint in, a stored model out."""

import contextlib
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from models.inference.importing import import_model
from models.networks.model_file import dump_model
from models.spec.requests import ImportRequest
from worker.files import Files
from worker.operations.child import operation_main
from worker.operations.messages import Message, Progress
from worker.operations.serve import warm_up
from worker.operations.source import source_path
from worker.settings import Settings


@contextlib.contextmanager
def _capped(most_bytes: int) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and before[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def run(message: Message, settings: Settings, files: Files, progress: Progress) -> Message:
    request, source = ImportRequest(**message.fields["request"]), source_path(message, files)
    size = source.stat().st_size
    # A small file can declare huge tensors. Half precision doubles, and is held thrice meanwhile.
    with _capped(4 * 2**30 + 6 * size):
        network, card = import_model(source, request)
        content = dump_model(network, card)
    with files.create(message.fields["target"]) as target:
        target.write(content)
        target.flush()
        warm_up(Path(target.name), card, settings)
    return Message(card.model_dump(mode="json"))


main = operation_main(run)
