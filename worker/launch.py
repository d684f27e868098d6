"""How every child process starts: `python -m worker.launch MODULE ARGUMENTS`."""

import errno
import faulthandler
import gc
import importlib
import multiprocessing
import os
import signal
import sys

from worker.logs import start_logging
from worker.processes import watch_parent
from worker.settings import Settings


def launch(module: str, *arguments: str) -> None:
    watch_parent()
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    settings = Settings()
    start_logging(settings)
    # Nothing forks. Otherwise Numba's and tqdm's locks would outlive us, with a warning in the log.
    multiprocessing.set_start_method("fork")
    gc.disable()  # It would spend a quarter of torch's import on objects that all stay.
    main = importlib.import_module(module).main
    gc.freeze()
    gc.enable()
    main(settings, *arguments)
    os._exit(0)  # Taking torch apart would keep the next job waiting.


if __name__ == "__main__":
    try:
        launch(*sys.argv[1:])
    except MemoryError:  # Too little is left even to report it.
        os._exit(errno.ENOMEM)
