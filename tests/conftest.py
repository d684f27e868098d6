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


@pytest.fixture
def store(request, tmp_path):
    on_postgres = getattr(request, "param", "") == "postgres"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    store = Store(Settings(data_dir=tmp_path / "data", database_url=url))
    yield store
    store.engine.dispose()
