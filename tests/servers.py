"""Real processes on loopback: the service, its workers and Redis."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from tests.samples import TINY_OPTIONS, dataset_files, zipped

ZORSE = str(Path(sys.executable).with_name("zorse"))


def program(name):
    """Skips without it, except in CI, where a skip would hide a missing server."""
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on the PATH")
    return None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def environment(folder, **settings):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("ZORSE_")}
    settings["data_dir"] = folder / "data"
    return inherited | {f"ZORSE_{name.upper()}": str(value) for name, value in settings.items()}


class Deployment:
    def __init__(
        self, folder, queue="embedded", zorse=ZORSE, workers=((),), quiet=False, **settings
    ):
        self.folder, self.queue, self.zorse, self.processes = folder, queue, zorse, {}
        self.workers = workers  # the arguments of each `zorse worker`
        self.output = subprocess.DEVNULL if quiet else None
        self.port, self.redis_port = free_port(), free_port()
        if queue == "celery":
            settings["redis_url"] = f"redis://127.0.0.1:{self.redis_port}/0"
        self.env = environment(folder, **settings)
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}", timeout=120, trust_env=False
        )
        # Users often keep a package of this name where they work. It must never be imported.
        (folder / "models").mkdir(exist_ok=True)
        (folder / "models" / "__init__.py").write_text("raise SystemExit('wrong models package')")

    def __enter__(self):
        try:
            if self.queue == "celery":
                self.start("redis")
                for arguments in self.workers:
                    self.start("".join(["worker", *arguments]), *arguments)
            self.start("api")
            until(self.is_ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        for name in reversed(list(self.processes)):
            self.stop(name)

    def start(self, name, *arguments):
        if name == "redis":
            command = [program("redis-server"), "--bind", "127.0.0.1", "--save", ""]
            command += ["--port", str(self.redis_port)]
        elif name == "api":
            command = [self.zorse, "serve", "--port", str(self.port)]
        else:
            command = [self.zorse, "worker"]
        self.processes[name] = subprocess.Popen(
            [*command, *arguments], env=self.env, cwd=self.folder, stdout=self.output
        )

    def stop(self, name, kill=False):
        process = self.processes.pop(name)
        process.kill() if kill else process.terminate()
        process.wait(60)

    def is_ready(self):
        assert all(process.poll() is None for process in self.processes.values())
        try:
            return self.client.get("/ready").status_code == 200
        except httpx.TransportError:
            return False

    def translate(self, image, **fields):
        return self.client.post("/translate", files={"image": image}, data=fields)

    def translate_later(self, content, name="upload", **fields):
        files, headers = {"image": (name, content)}, {"Prefer": "respond-async"}
        return self.client.post("/translate", files=files, data=fields, headers=headers)

    def add_dataset(self, name, files=None, **fields):
        archive = zipped(dataset_files() if files is None else files)
        return self.client.post("/datasets", files={"file": archive}, data={"name": name, **fields})

    def add_model(self, name, content, **fields):
        return self.client.post("/models", files={"file": content}, data={"name": name, **fields})

    def submit(self, name, steps, **fields):
        """A tiny job on the data set `discs`."""
        request = {"dataset": "discs", "name": name, "budget": {"steps": steps}, "size": 32}
        request |= {"method": "gcgan", "recipe": "paper", "options": TINY_OPTIONS}
        return self.client.post("/jobs", json=request | fields)

    def job(self, job_id):
        return self.client.get(f"/jobs/{job_id}").json()

    def events(self, job_id, after=0):
        """Yields (id, type, data) until the job ends."""
        headers, fields = {"Last-Event-ID": str(after)}, {}
        with self.client.stream("GET", f"/jobs/{job_id}/events", headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            for line in response.iter_lines():
                name, _, value = line.partition(": ")
                fields[name] = value
                if not line and "data" in fields:
                    yield int(fields["id"]), fields["event"], json.loads(fields.pop("data"))

    def wait_for(self, job_id, kind, after=0):
        return next((i, data) for i, found, data in self.events(job_id, after) if found == kind)

    def finished(self, job_id):
        list(self.events(job_id))
        return self.job(job_id)


def assert_problem(response, status, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"]
