"""Runs docker-compose.yml's services as plain processes, in namespaces made by the caller.

There they have the ports, host names and paths that they would have in their containers.
"""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.backends import program, until
from tests.samples import saved, scene
from tests.servers import Deployment


def main(folder):
    services = json.loads((folder / "compose.json").read_text())["services"]
    (folder / "hosts").write_text("127.0.0.1 localhost redis\n")
    subprocess.run(["mount", "--bind", folder / "hosts", "/etc/hosts"], check=True)
    subprocess.run([program("ip"), "link", "set", "lo", "up"], check=True)
    zorse = Deployment(folder)
    zorse.client.base_url = "http://127.0.0.1:8000"
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def start(name, command):
        env = (
            zorse.env
            | path
            | {k: v or "" for k, v in services[name].get("environment", {}).items()}
        )
        with (folder / f"{name}.log").open("a") as log:
            return subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log)

    def healthy(name):
        return start(name, services[name]["healthcheck"]["test"][1:]).wait() == 0

    with contextlib.ExitStack() as running:
        for name in sorted(services, key=lambda name: "depends_on" in services[name]):
            assert not healthy(name)
            process = running.enter_context(start(name, services[name]["command"]))
            running.callback(process.terminate)
            if name == "redis":
                until(lambda: healthy("redis"))
        until(lambda: all(map(healthy, services)))

        (key,) = re.findall(r"API key.*: (\S+)", (folder / "api.log").read_text())
        assert zorse.add_dataset("discs").status_code == 401
        zorse.client.headers["Authorization"] = f"Bearer {key}"
        zorse.add_dataset("discs").raise_for_status()
        assert zorse.finished(zorse.submit("m", 1).json()["id"])["status"] == "succeeded"
        zorse.translate(saved(scene()), model="m").raise_for_status()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
