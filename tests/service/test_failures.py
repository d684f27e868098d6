"""One job meets each way of failing, says which it was, and goes on from its checkpoint."""

import os
import resource
import signal
from pathlib import Path

import pytest

from tests.backends import in_namespaces
from tests.samples import TINY_OPTIONS, saved, scene
from tests.servers import ENDLESS, ZORSE, Deployment, assert_problem, is_alive, until

pytestmark = pytest.mark.xdist_group("failures")


class Victim:
    def __init__(self, zorse):
        self.zorse, self.seen = zorse, 0
        zorse.add_dataset("discs")
        self.id = zorse.submit("m", ENDLESS).json()["id"]
        self.step = 0
        self.trainer()
        self.post("cancel")
        (checkpoint,) = until(self.checkpoints)
        self.step = checkpoint["step"]
        self.post("resume")
        self.process = self.trainer()

    def post(self, action):
        self.zorse.client.post(f"/jobs/{self.id}/{action}").raise_for_status()

    def checkpoints(self):
        return self.zorse.client.get(f"/jobs/{self.id}/checkpoints").json()["data"]

    def trainer(self):
        """Of the next attempt, once it has taken its first step."""
        self.seen, _ = self.zorse.wait_for(self.id, "plan", self.seen)
        assert self.zorse.wait_for(self.id, "progress", self.seen)[1]["step"] == self.step + 1
        return self.zorse.children("worker.jobs.train")[0]

    def assert_fails_and_resumes(self, cause, remedy=lambda: None):
        job = self.zorse.finished(self.id)
        assert (job["status"], cause in job["error"]) == ("failed", True), job["error"]
        remedy()
        assert self.checkpoints() == [{"step": self.step, "model": f"m@{self.step}"}]
        assert self.zorse.translate(saved(scene()), model=f"m@{self.step}").status_code == 200
        self.post("resume")
        self.process = self.trainer()


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    zorse = Deployment(folder, stall_s=8)
    # Its data folder is a small disk of its own.
    mounted = 'mkdir data && mount -t tmpfs -o size=64m none data && exec "$@"'
    zorse.command = in_namespaces("-rm", "sh", "-c", mounted, "sh", ZORSE)
    with zorse:
        yield Victim(zorse)


def test_crashing_and_hanging(victim):
    for number in (signal.SIGKILL, signal.SIGBUS):
        resource.prlimit(victim.process.pid, resource.RLIMIT_CORE, (0, 0))
        victim.process.send_signal(number)
        victim.process = victim.trainer()
    hung = victim.process
    hung.send_signal(signal.SIGSTOP)
    victim.assert_fails_and_resumes("hung")
    assert not is_alive(hung)


def test_filling_the_disk(victim):
    zorse = victim.zorse
    filler = Path(f"/proc/{zorse.processes['api'].pid}/root{zorse.data_dir('api')}/filler")
    room = os.statvfs(filler.parent)
    with filler.open("wb", buffering=0) as file:
        file.write(bytes(room.f_bavail * room.f_frsize + 2**20))  # as much as fits

    def remedy():
        assert_problem(zorse.translate_later(saved(scene()) + bytes(2**23)), 507, "disk is full")
        filler.unlink()

    victim.assert_fails_and_resumes("disk is full", remedy)


def test_running_out_of_memory(victim):
    zorse = victim.zorse
    victim.post("cancel")
    resource.prlimit(zorse.processes["api"].pid, resource.RLIMIT_DATA, (3 * 2**30,) * 2)
    options = TINY_OPTIONS | {"width": 256}  # 4 GB for the first layer's output
    job = zorse.finished(zorse.submit("greedy", 1, size=2048, options=options).json()["id"])
    assert (job["status"], job["attempt"]) == ("failed", 1) and "out of memory" in job["error"]
    assert zorse.client.post(f"/jobs/{job['id']}/resume").status_code == 200
