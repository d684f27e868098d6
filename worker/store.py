"""Everything kept in the data folder."""

from models.errors import ZorseError
from worker.files import Files
from worker.records.database import open_database
from worker.records.datasets import Datasets
from worker.records.jobs import Jobs
from worker.records.models import Models
from worker.settings import Settings


class Store:
    def __init__(self, settings: Settings) -> None:
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.engine = open_database(settings.data_dir)
        except OSError as error:
            raise ZorseError(
                f"Cannot use the data folder: {error}. Set ZORSE_DATA_DIR to a writable one."
            ) from error
        self.settings = settings
        self.files = Files(settings)
        self.datasets = Datasets(self.engine, self.files)
        self.models = Models(self.engine, self.files)
        self.jobs = Jobs(self.engine, self.files)
