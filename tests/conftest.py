import pytest
import torch

from tests.backends import Postgres
from worker.settings import Settings
from worker.store import Store


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    url = (
        request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    )
    store = Store(Settings(data_dir=tmp_path / "data", database_url=url))
    yield store
    store.engine.dispose()
