import pytest
import torch

from worker.settings import Settings
from worker.store import Store


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def store(tmp_path):
    return Store(Settings(data_dir=tmp_path / "data"))
