import subprocess
import sys
from pathlib import Path

from tests.servers import Deployment

# Real names, so that requests get past the 404s. An ONNX export would take seconds each time.
CONFIG = """
seed = 0
request-timeout = 60
generation = {{ max-examples = 10, database = "none", no-shrink = true }}

[[operations]]
include-name = "GET /models/{{name}}/export"
parameters = {{ "query.format" = "safetensors" }}

[[operations]]
include-name-regex = "^(GET /jobs/.*|POST /jobs/.*/cancel)"
parameters = {{ "path.id" = "{job_id}" }}

[[operations]]
include-name-regex = "^GET /datasets/.*/samples"
parameters = {{ "path.name" = "discs", "path.folder" = "trainA" }}
"""


def test_no_request_that_the_schema_suggests_gives_a_server_error(tmp_path, postgres):
    """On PostgreSQL, which refuses more values than SQLite does."""
    with Deployment(tmp_path, database_url=postgres.new_database()) as zorse:
        zorse.add_dataset("discs")
        job_id = zorse.submit("m", 1).json()["id"]
        zorse.finished(job_id)
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(job_id=job_id))
        address = str(zorse.client.base_url.join("/openapi.json"))
        command = [Path(sys.executable).with_name("schemathesis"), "run", address]
        command += ["--checks=not_a_server_error", "--phases=examples,coverage,fuzzing"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        asked = [line for line in zorse.log("api") if line["event"] == "Request"]
        assert len(asked) > 500 and max(line["status"] for line in asked) < 500
