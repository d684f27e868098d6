"""The process that answers one kind of operation: `python -m worker.operations.child KIND FD`."""

import contextlib
import importlib
import sys
from multiprocessing.connection import Connection

from worker.failures import as_error
from worker.files import Files
from worker.operations.messages import Message
from worker.processes import watch_parent
from worker.settings import Settings

# Imported on demand, since checking a data set needs no torch.
MODULES = {
    "serve": "worker.operations.serve",
    "import": "worker.operations.import_model",
    "dataset": "worker.operations.dataset",
    "export": "worker.operations.export",
}


def main(operation: str, descriptor: str) -> None:
    watch_parent()
    settings = Settings()
    files = Files(settings)
    run = importlib.import_module(MODULES[operation]).run
    with Connection(int(descriptor)) as pipe, contextlib.suppress(EOFError, ConnectionError):

        def progress(share: float) -> None:
            pipe.send_bytes(Message({"progress": share}).pack())

        pipe.send_bytes(b"ready")
        while True:
            request = Message.unpack(pipe.recv_bytes())
            try:
                reply = run(request, settings, files, progress)
            except Exception as error:
                reply = Message.of_error(as_error(error))
            pipe.send_bytes(reply.pack())


if __name__ == "__main__":
    main(*sys.argv[1:])
