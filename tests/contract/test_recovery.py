"""Processes are killed, stopped and frozen under running jobs."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from redis import Redis
from safetensors.torch import load

from tests import originals
from tests.contract.conftest import cluster_only, embedded_only
from tests.samples import opened, saved, scene, unzipped, zipped
from tests.servers import ENDLESS, assert_problem, is_alive, until

PICTURE = saved(scene())
TRAINER = "worker.jobs.train"


def checkpoint_of_next_attempt(zorse, job_id, after=0, attempt=0):
    """The event's id, the attempt, and the steps at which it began and saved."""
    current, began = attempt, None
    for seen, kind, data in zorse.events(job_id, after):
        if kind == "status":
            current, began = data["attempt"], None
        elif kind == "progress" and current > attempt:
            began = began or data["step"]
        elif kind == "checkpoint" and began:
            return seen, current, began, data["step"]
    pytest.fail(f"The job ended: {zorse.job(job_id)}")


def kill_trainer(zorse):
    zorse.children(TRAINER)[0].kill()


def kill_host(zorse):
    zorse.stop(zorse.trainer_host, kill=True)
    zorse.start(zorse.trainer_host)


def stop_host(zorse):
    zorse.stop(zorse.trainer_host)
    zorse.start(zorse.trainer_host)


def kill_everything(zorse):
    zorse.stop(*zorse.parts, kill=True)
    for backend in (zorse.redis, zorse.postgres):
        backend.stop()
        backend.start()
    zorse.start(*zorse.parts)


def test_a_job_finishes_once_with_unbroken_weights_whatever_is_killed(zorse):
    blows = [kill_trainer, kill_host] if zorse.queue == "embedded" else [kill_everything, stop_host]
    job_id = zorse.submit("broken", 300).json()["id"]
    unbroken = zorse.submit("unbroken", 300).json()["id"]
    seen, attempt, _, saved_step = checkpoint_of_next_attempt(zorse, job_id)
    for blow in blows:
        blow(zorse)
        before = saved_step
        seen, attempt, began, saved_step = checkpoint_of_next_attempt(zorse, job_id, seen, attempt)
        assert began > before
        assert zorse.job(unbroken)["started_at"] is None  # It has not lost its place.

    events = list(zorse.events(job_id))
    statuses = [data["status"] for _, kind, data in events if kind == "status"]
    assert statuses == ["running", "queued"] * len(blows) + ["running", "succeeded"]
    crashes = [d["message"] for _, kind, d in events if kind == "warning" and d["code"] == "crash"]
    assert len(crashes) == len(blows) - (stop_host in blows) and "stopped answering" in crashes[-1]
    assert zorse.finished(unbroken)["attempt"] == 1
    first, second = (
        load(zorse.client.get(f"/jobs/{i}/result").content) for i in (job_id, unbroken)
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    until(lambda: not any((zorse.data_dir(zorse.trainer_host) / "scratch").iterdir()))


@cluster_only
def test_a_translate_job_goes_on_from_its_last_part(zorse):
    files = {f"{number:03}.png": saved(scene(seed=number)) for number in range(80)}
    job_id = zorse.translate_later(zipped(files), strength=0).json()["id"]

    def own_files():
        return {key for key in zorse.stored() if job_id in key}

    until(lambda: len(own_files()) > 4)
    zorse.children("worker.jobs.translate")[0].kill()
    job = zorse.finished(job_id)
    assert (job["attempt"], job["result"]["metrics"]["translated"]) == (2, 80)
    resumed = [line for line in zorse.log("jobs") if line["event"] == "Resuming"]
    assert resumed[-1]["job_id"] == job_id and resumed[-1]["files_done"] > 0
    results = unzipped(zorse.client.get(f"/jobs/{job_id}/result").content)
    assert list(results) == list(files)
    assert all(opened(results[name]).tobytes() == opened(files[name]).tobytes() for name in files)
    zorse.client.delete(f"/jobs/{job_id}")
    assert not own_files()


@cluster_only
def test_training_sits_out_the_loss_of_redis_the_database_and_the_apis(zorse):
    job_id = zorse.submit("patient", ENDLESS).json()["id"]
    seen, _ = zorse.wait_for(job_id, "checkpoint")
    zorse.redis.stop()
    for response in (zorse.translate(PICTURE), zorse.client.get("/ready")):
        assert_problem(response, 503, "Redis")
        assert response.elapsed.total_seconds() < 2
    request = {"kind": "translate", "dataset": "discs", "split": "train"}
    accepted = zorse.client.post("/jobs", json=request).json()["id"]

    zorse.postgres.stop()
    for response in (zorse.client.get("/jobs"), zorse.client.get("/ready")):
        assert_problem(response, 503, "cannot be reached")
        assert "secret" not in response.text
    assert "zorse_ready 0" in zorse.client.get("/metrics").text
    zorse.stop("api", "api2", kill=True)
    zorse.postgres.start()
    zorse.redis.start()
    until(lambda: zorse.children("worker.jobs.translate"))  # with no API to send its message
    zorse.start("api", "api2")

    assert zorse.finished(accepted)["status"] == "succeeded"
    last = zorse.client.get(f"/jobs/{job_id}/checkpoints").json()["data"][-1]["step"]
    assert any(
        kind == "checkpoint" and d["step"] > last for _, kind, d in zorse.events(job_id, seen)
    )
    assert zorse.client.post(f"/jobs/{job_id}/cancel").json()["status"] == "canceled"


@cluster_only
def test_a_frozen_worker_comes_back_stale_and_publishes_nothing(zorse):
    job_id = zorse.submit("thawed", ENDLESS).json()["id"]
    zorse.wait_for(job_id, "checkpoint")
    (supervisor,), (trainer,) = zorse.children("long"), zorse.children(TRAINER)
    supervisor.send_signal(signal.SIGSTOP)
    try:
        until(lambda: zorse.job(job_id)["attempt"] == 2)
        assert zorse.client.post(f"/jobs/{job_id}/cancel").status_code == 200
        events = list(zorse.events(job_id))
        used = trainer.cpu_times().user
        until(lambda: trainer.cpu_times().user > used + 1)  # several checkpoints' worth
        assert list(zorse.events(job_id)) == events
    finally:
        supervisor.kill()
    until(lambda: not is_alive(trainer), timeout_s=10)
    until(lambda: zorse.children("long"))  # `zorse worker` starts another.
    assert zorse.client.delete(f"/jobs/{job_id}").status_code == 204


@cluster_only
def test_without_workers_the_api_says_so_at_once_and_jobs_can_be_canceled(zorse):
    zorse.stop("translate", "jobs", kill=True)
    for response in (zorse.translate(PICTURE), zorse.client.get("/ready")):
        assert_problem(response, 503, "zorse worker")
        assert response.headers["retry-after"] and response.elapsed.total_seconds() < 2
    job_id = zorse.submit("never", 1).json()["id"]
    assert zorse.client.post(f"/jobs/{job_id}/cancel").json()["status"] == "canceled"
    zorse.start("translate", "jobs")
    with Redis(port=zorse.redis.port) as redis:
        until(lambda: not redis.exists("zorse.long"))
    assert zorse.job(job_id)["started_at"] is None


@cluster_only
def test_a_call_whose_worker_dies_goes_to_the_next(zorse):
    checkpoint = originals.pth(originals.resnet(blocks=1).state_dict())
    with ThreadPoolExecutor() as pool, Redis(port=zorse.redis.port) as redis:
        zorse.parts["spare"] = zorse.parts["translate"]
        zorse.start("spare")
        until(lambda: redis.pubsub_numsub("zorse:alive:convert:")[0][1] == 2)
        waiting = pool.submit(zorse.add_model, "relayed", checkpoint)
        importer = "worker.operations.import_model"
        (busy,) = until(lambda: [n for n in ("translate", "spare") if zorse.children(importer, n)])
        zorse.stop(busy, kill=True)
        assert waiting.result(timeout=60).status_code == 201
    del zorse.parts["spare"]
    zorse.stop(*{"translate", "spare"} - {busy})
    zorse.start("translate")


@embedded_only
def test_old_outputs_expire_and_models_do_not(zorse):
    trained = zorse.finished(zorse.submit("lasting", 60).json()["id"])["id"]
    translated = zorse.finished(zorse.translate_later(PICTURE).json()["id"])["id"]
    assert sum(translated in key for key in zorse.stored()) == 1  # The upload has gone already.
    zorse.stop("api")
    zorse.start("api", ZORSE_KEEP_DAYS="1e-9")
    until(lambda: not any(translated in key for key in zorse.stored()))
    assert zorse.job(translated)["expired"]
    assert_problem(zorse.client.get(f"/jobs/{translated}/result"), 410, "Submit it again")
    assert zorse.client.get(f"/jobs/{trained}/checkpoints").json()["data"] == []
    assert zorse.translate(PICTURE, model="lasting").status_code == 200
    zorse.stop("api")
    zorse.start("api")
