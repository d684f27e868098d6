import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import yaml

from tests.samples import opened, saved, scene
from tests.servers import Deployment

ROOT = Path(__file__).parents[2]


def test_the_wheel_serves_away_from_the_checkout_with_no_download(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True
    )
    home = tmp_path / "venv"
    venv.create(home)
    install = ["--python", home / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run([*pip, *install], check=True)
    # Borrows this environment's libraries, but not its link to the checkout.
    packages = next(home.glob("lib/python*/site-packages"))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    deployment = Deployment(tmp_path, zorse=str(home / "bin/zorse"))
    deployment.env |= {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    with deployment as zorse:
        assert opened(zorse.translate(saved(scene(300, 200))).content).size == (300, 200)
        assert zorse.client.get("/static/translate.js").status_code == 200
        zorse.add_dataset("discs")
        job = zorse.submit("offline", 1, recipe="fast", options={}).json()
        assert "could not be downloaded" in zorse.finished(job["id"])["error"]


def test_the_compose_files_worker_commands_serve_and_train(tmp_path):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert "ports" not in services["redis"]
    commands = [services[name]["command"] for name in ("translate-worker", "job-worker")]
    assert all(command[:2] == ["zorse", "worker"] for command in commands)
    with Deployment(tmp_path, "celery", workers=[command[2:] for command in commands]) as zorse:
        zorse.add_dataset("discs")
        assert zorse.finished(zorse.submit("m", 1).json()["id"])["status"] == "succeeded"
        assert zorse.translate(saved(scene()), model="m").status_code == 200
