"""What the process of any operation does."""

import contextlib
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection

from models.errors import Dropped
from worker.failures import as_error
from worker.files import Files, open_files
from worker.logs import labelled
from worker.operations.messages import GO_ON, Message, Progress
from worker.settings import Settings

# Or the rest of the work, which is done once the whole batch has got this far.
Reply = Message | Callable[[], Message]


def _attempt(request: Message, work: Callable[[], Reply]) -> Reply:
    with labelled(**request.fields["labels"]):
        try:
            return work()
        except Exception as error:
            return Message.of_error(as_error(error))


def _answer(pipe: Connection, run: Callable[[Message, Progress], Reply]) -> None:
    requests = [Message.unpack(pipe.recv_bytes())]
    requests += [Message.unpack(pipe.recv_bytes()) for _ in range(requests[0].fields["others"])]

    def progress(share: float) -> None:
        if len(requests) == 1:  # A batch is quick, and has several callers.
            pipe.send_bytes(Message({"progress": share}).pack())
            if pipe.recv_bytes() != GO_ON:
                raise Dropped

    replies = [_attempt(request, partial(run, request, progress)) for request in requests]
    for request, reply in zip(requests, replies, strict=True):
        while not isinstance(reply, Message):
            reply = _attempt(request, reply)
        pipe.send_bytes(reply.pack())


def operation_main(
    run: Callable[[Message, Settings, Files, Progress], Reply],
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
            pipe.send_bytes(b"ready")
            while True:
                _answer(pipe, lambda request, progress: run(request, settings, files, progress))

    return main
