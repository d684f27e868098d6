"""Unless marked, each test here runs twice: on the embedded queue, and on a Celery cluster."""

import pytest

from tests.servers import Deployment

# A group runs in one process, which starts its deployment once.
QUEUES = [
    pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ("embedded", "cluster")
]
MAX_WAITING = 40


embedded_only, cluster_only = (pytest.mark.parametrize("zorse", [q], indirect=True) for q in QUEUES)


@pytest.fixture(scope="package", params=QUEUES)
def zorse(request, tmp_path_factory):
    limits = {"max_pixels": 5_000_000, "max_image_bytes": 2_000_000, "max_wait_s": 3}
    limits["max_waiting"] = MAX_WAITING
    folder = tmp_path_factory.mktemp(request.param)
    with Deployment(folder, request.param, checkpoint_every_s=0.2, lease_s=4, **limits) as zorse:
        assert zorse.add_dataset("discs").status_code == 201
        yield zorse
