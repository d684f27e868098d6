import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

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
        assert zorse.client.get("/static/style.css").status_code == 200
        zorse.add_dataset("discs")
        job = zorse.submit("offline", 1, recipe="fast", options={}).json()
        assert "could not be downloaded" in zorse.finished(job["id"])["error"]
