"""The records and the files, wherever the settings put them."""

import contextlib
import shutil

from models.errors import ZorseError
from worker.files import open_files
from worker.records.database import open_database
from worker.records.datasets import Datasets
from worker.records.jobs import Jobs
from worker.records.loose import Loose
from worker.records.models import Models
from worker.settings import Settings

RESERVE_BYTES = 2**22


class Store:
    def __init__(self, settings: Settings, patience_s: float = 0) -> None:
        """`patience_s` is how long to wait for a database or storage that is down."""
        try:
            self.files = open_files(settings, patience_s)
            self.engine = open_database(settings, patience_s)
        except OSError as error:
            raise ZorseError(
                f"Cannot use the data folder: {error}. Set ZORSE_DATA_DIR to a writable one."
            ) from error
        self.settings = settings
        self.loose = Loose(self.engine, self.files)
        self.datasets = Datasets(self.engine, self.loose)
        self.models = Models(self.engine, self.loose)
        self.jobs = Jobs(self.engine, self.loose, settings.max_queued_jobs)
        self._reserve = settings.data_dir / "reserve"

    def hold_reserve(self) -> None:
        """Room for SQLite to record that the disk is full, and the deletions that cure it."""
        roomy = shutil.disk_usage(self.settings.data_dir).free > 4 * RESERVE_BYTES
        if roomy and not self._reserve.exists():
            with contextlib.suppress(OSError):
                self._reserve.write_bytes(bytes(RESERVE_BYTES))

    def free_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)
