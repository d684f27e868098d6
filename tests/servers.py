"""Real processes on loopback: the service and its workers."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import psutil

from tests.backends import S3, Postgres, Redis, free_port, until
from tests.samples import TINY_OPTIONS, dataset_files, zipped

ZORSE = str(Path(sys.executable).with_name("zorse"))
ENDLESS = 10**8


def environment(folder, **settings):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("ZORSE_")}
    settings["data_dir"] = folder / "data"
    return inherited | {f"ZORSE_{name.upper()}": str(value) for name, value in settings.items()}


class Deployment:
    """`embedded`; `celery`, which adds Redis and a worker; or `cluster`.

    A cluster has two APIs and a worker for each queue. They share only Redis, PostgreSQL and S3.
    """

    def __init__(self, folder, queue="embedded", zorse=ZORSE, **settings):
        self.folder, self.queue, self.command = folder, queue, [zorse]
        self.env, self.processes, self.clients = environment(folder, **settings), {}, {}
        self.parts = {"worker": ["worker"]} if queue == "celery" else {}
        if queue == "cluster":
            self.parts = {name: ["worker", "--queue", name] for name in ("translate", "jobs")}
        self.trainer_host = list(self.parts)[-1] if self.parts else "api"
        self._stack = contextlib.ExitStack()
        for name in ("api", "api2")[: 1 + (queue == "cluster")]:
            self.parts[name] = ["serve", "--port", str(port := free_port())]
            client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
            self.clients[name] = self._stack.enter_context(client)
        self.client = self.clients["api"]
        # Users often keep a package of this name where they work. It must never be imported.
        (folder / "models").mkdir(exist_ok=True)
        (folder / "models" / "__init__.py").write_text("raise SystemExit('wrong models package')")

    def __enter__(self):
        try:
            if self.queue != "embedded":
                self.redis = self._stack.enter_context(Redis())
                self.env["ZORSE_REDIS_URL"] = self.redis.url
            if self.queue == "cluster":
                self.postgres, self.s3 = (self._stack.enter_context(b()) for b in (Postgres, S3))
                self.env["ZORSE_DATABASE_URL"] = self.postgres.new_database()
                self.env |= self.s3.variables | {"ZORSE_STORAGE_URL": self.s3.url}
            self.start(*self.parts)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with self._stack:
            self.stop(*self.processes)

    def data_dir(self, name):
        return self.folder / (f"data-{name}" if self.queue == "cluster" else "data")

    def start(self, *names, **variables):
        """Returns once every API is ready."""
        for name in names:
            env = self.env | {"ZORSE_DATA_DIR": str(self.data_dir(name))} | variables
            with (self.folder / f"{name}.log").open("a") as log:
                self.processes[name] = subprocess.Popen(
                    [*self.command, *self.parts[name]], env=env, cwd=self.folder, stderr=log
                )
        until(self.is_ready)

    def stop(self, *names, kill=False):
        """Returns once all that they started has ended too."""
        family = [process for name in names for process in self.family(name)]
        stopped = [self.processes.pop(name) for name in names]
        for process in stopped:
            process.kill() if kill else process.terminate()
        for process in stopped:
            process.wait(60)
        until(lambda: not any(map(is_alive, family)), timeout_s=10)

    def family(self, name):
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.processes[name].pid)
            return [parent, *parent.children(recursive=True)]
        return []

    def children(self, word, name=None):
        """The processes below a part that have this word among their arguments."""
        found = []
        for process in self.family(name or self.trainer_host):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [process] * (word in process.cmdline())
        return found

    def stored(self):
        """The keys of all stored files."""
        if self.queue == "cluster":
            return self.s3.keys()
        root = self.data_dir("api") / "files"
        return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}

    def log(self, name):
        *lines, _unfinished = (self.folder / f"{name}.log").read_bytes().split(b"\n")
        return [json.loads(line) for line in lines]

    def is_ready(self):
        for name, process in self.processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()
        try:
            apis = self.clients.keys() & self.processes
            return all(self.clients[name].get("/ready").status_code == 200 for name in apis)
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

    def submit(self, name, steps, headers=None, **fields):
        """A tiny job on the data set `discs`."""
        request = {"dataset": "discs", "name": name, "budget": {"steps": steps}, "size": 32}
        request |= {"method": "gcgan", "recipe": "paper", "options": TINY_OPTIONS}
        return self.client.post("/jobs", json=request | fields, headers=headers)

    def job(self, job_id):
        return self.client.get(f"/jobs/{job_id}").json()

    def events(self, job_id, after=0, api="api"):
        """Yields (id, type, data) until the job ends."""
        headers, fields = {"Last-Event-ID": str(after)}, {}
        with self.clients[api].stream("GET", f"/jobs/{job_id}/events", headers=headers) as response:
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


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_problem(response, status, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert "Traceback" not in response.text and not re.search(r"/(tmp|home|usr)/", response.text)
    for word in words:
        assert word in problem["detail"]
