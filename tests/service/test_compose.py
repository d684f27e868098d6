import json
import subprocess
import sys
from pathlib import Path

from tests.backends import in_namespaces, program
from tests.servers import environment

ROOT = Path(__file__).parents[2]


def config(tmp_path, *files):
    chosen = [f"--file={ROOT / name}" for name in ("docker-compose.yml", *files)]
    command = [program("docker-compose"), *chosen, "config", "--format=json"]
    env = {name: value for name, value in environment(tmp_path).items() if "AWS" not in name}
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, env=env).stdout


def test_both_variants_are_valid_and_publish_only_the_api(tmp_path):
    services = json.loads(config(tmp_path, "docker/compose.gpu.yml"))["services"]
    for name, service in services.items():
        assert service["restart"] == "unless-stopped" and service["healthcheck"]["test"]
        assert ("ports" in service) == (name == "api")
        assert ("deploy" in service) == name.endswith("worker")
    assert services["api"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert services["redis"]["user"] == "redis"
    assert "\nUSER zorse\n" in (ROOT / "docker/Dockerfile").read_text()


def test_the_containers_commands_and_health_checks_train_and_serve(tmp_path):
    (tmp_path / "compose.json").write_bytes(config(tmp_path))
    program("redis-server"), program("ip")
    command = in_namespaces("-rnm", sys.executable, "-m", "tests.containers", tmp_path)
    subprocess.run(command, cwd=ROOT, check=True)
