"""Redis, PostgreSQL and an S3 server, each a real process on loopback."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import psycopg
import pytest
from s3fs import S3FileSystem

# Where Debian and .ci/run put programs that are not on the PATH.
PLACES = [*Path("/usr/lib/postgresql").glob("*/bin"), Path(__file__).parents[1] / ".tools/bin"]


def unavailable(what):
    """Skips, except in CI, where a skip would hide it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    path = os.pathsep.join(map(str, [os.environ["PATH"], *PLACES]))
    return shutil.which(name, path=path) or unavailable(f"{name} on the PATH")


def in_namespaces(flags, *command):
    """The command as root of new Linux namespaces, where it may mount and take any port."""
    if subprocess.run([program("unshare"), flags, "true"]).returncode:
        unavailable("user namespaces")
    return ["unshare", flags, *map(str, command)]


def free_port():
    """Below those that outgoing connections get, so that it is still free after a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


class Backend:
    command, stop_signal, user = (), signal.SIGKILL, None

    def __init__(self):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="zorse-test-"))

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=log, stderr=log, user=self.user
            )
        until(self._is_up)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self.probe()
        except OSError, httpx.HTTPError, psycopg.OperationalError:
            return False
        return True

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()


class Redis(Backend):
    def __init__(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--save", ""]
        super().__init__()
        self.command = [*command, "--port", str(self.port)]
        self.url = f"redis://127.0.0.1:{self.port}/0"


class Postgres(Backend):
    stop_signal = signal.SIGQUIT  # As in a crash, but it takes its children along.
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self):
        initdb, postgres = program("initdb"), program("postgres")
        super().__init__()
        if self.user:
            shutil.chown(self.folder, self.user)
        # A collation that does not sort as Python does, like that of most servers.
        subprocess.run(
            [initdb, "data", "--username=zorse", "--auth=trust", "--no-sync", "--encoding=UTF8",
             "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"],
            cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL,
        )  # fmt: skip
        self.command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.command.append("-F")  # The machine will not crash.
        self._server = f"postgresql://zorse:secret@127.0.0.1:{self.port}"

    def probe(self):
        psycopg.connect(f"{self._server}/postgres").close()

    def new_database(self):
        name = f"zorse_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._server}/{name}"


class S3(Backend):
    url = "s3://zorse/team"

    def __init__(self):
        weed = program("weed")
        super().__init__()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.variables = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "zorse",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        ports = [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
        ports += [f"-{p}.port.grpc={free_port()}" for p in ("master", "volume", "filer", "s3")]
        self.command = [
            "env", *(f"{name}={value}" for name, value in self.variables.items()),
            weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3",
            f"-s3.port={self.port}", "-s3.port.iceberg=0", *ports, "-master.peers=none",
            "-master.telemetry=false", "-master.volumeSizeLimitMB=512", "-volume.max=20",
            "-volume.minFreeSpace=0", f"-filer.localSocket={self.folder}/filer.sock",
            f"-s3.localSocket={self.folder}/s3.sock",
        ]  # fmt: skip
        self._s3 = S3FileSystem(
            endpoint_url=self.endpoint, key="zorse", secret="secret", use_listings_cache=False
        )

    def probe(self):
        super().probe()
        self._s3.makedirs("zorse", exist_ok=True)
        self._s3.pipe("zorse/probe", b"up")

    def keys(self):
        return {path.removeprefix("zorse/team/") for path in self._s3.find(self.url)}
