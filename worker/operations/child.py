"""What the process of any operation does."""

import contextlib
from collections.abc import Callable
from multiprocessing.connection import Connection

from models.errors import Dropped
from worker.failures import as_error
from worker.files import Files, open_files
from worker.logs import labelled
from worker.operations.messages import Message, Progress
from worker.settings import Settings

GO_ON, STOP = b"go on", b"stop"  # the answers to a report of progress


def operation_main(
    run: Callable[[Message, Settings, Files, Progress], Message],
    prepare: Callable[[Settings, Files], None] | None = None,
) -> Callable[..., None]:
    """The `main` of a module that answers one kind of operation.

    `prepare` runs if the process is started ahead of its first call.
    """

    def main(settings: Settings, descriptor: str, ahead: str = "") -> None:
        files = open_files(settings)
        if prepare and ahead:
            prepare(settings, files)
        with Connection(int(descriptor)) as pipe, contextlib.suppress(EOFError, ConnectionError):

            def progress(share: float) -> None:
                pipe.send_bytes(Message({"progress": share}).pack())
                if pipe.recv_bytes() == STOP:
                    raise Dropped

            pipe.send_bytes(b"ready")
            while True:
                request = Message.unpack(pipe.recv_bytes())
                with labelled(**request.fields["labels"]):
                    try:
                        reply = run(request, settings, files, progress)
                    except Exception as error:
                        reply = Message.of_error(as_error(error))
                pipe.send_bytes(reply.pack())

    return main
