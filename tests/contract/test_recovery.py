from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from tests.samples import saved, scene
from tests.servers import assert_problem, until


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_a_job_outlives_its_worker(zorse, kill):
    host = "worker" if zorse.queue == "celery" else "api"
    job_id = zorse.submit(f"survivor-{kill}", 10**8).json()["id"]
    _, checkpoint = zorse.wait_for(job_id, "checkpoint")
    zorse.stop(host, kill)
    zorse.start(host)
    until(zorse.is_ready)

    events, warned = zorse.events(job_id), False
    for _, kind, data in events:
        warned |= kind == "warning" and data["code"] == "crash"
        if kind == "status" and data["attempt"] == 2:
            break
    step = next(data["step"] for _, kind, data in events if kind == "progress")
    assert step > checkpoint["step"] > 1
    assert warned == kill
    zorse.client.post(f"/jobs/{job_id}/cancel")


@pytest.mark.xdist_group("celery")
@pytest.mark.parametrize("zorse", ["celery"], indirect=True)
def test_work_goes_through_redis_and_survives_its_restart(zorse):
    picture = saved(scene())
    zorse.stop("redis", kill=True)
    assert_problem(zorse.translate(picture), 503, "Redis")
    assert_problem(zorse.client.get("/ready"), 503, "Redis")
    job_id = zorse.submit("patient", 1).json()["id"]
    zorse.start("redis")
    assert zorse.finished(job_id)["status"] == "succeeded"
    assert zorse.translate(picture, model="patient").status_code == 200


@pytest.mark.xdist_group("celery")
@pytest.mark.parametrize("zorse", ["celery"], indirect=True)
def test_without_a_worker_the_api_says_so(zorse):
    zorse.stop("worker")
    response = zorse.translate(saved(scene()))
    assert_problem(response, 503, "zorse worker")
    assert response.headers["retry-after"]
    zorse.start("worker")
    until(zorse.is_ready)


@pytest.mark.xdist_group("celery")
@pytest.mark.parametrize("zorse", ["celery"], indirect=True)
def test_a_caller_learns_soon_that_its_worker_was_replaced(zorse):
    with ThreadPoolExecutor() as pool, Redis(port=zorse.redis_port) as redis:
        waiting = pool.submit(zorse.add_model, "lost", b"slow to start, as it loads torch")
        until(lambda: any(redis.ttl(key) <= 5 for key in redis.keys("zorse:request:*")))
        zorse.stop("worker", kill=True)
        zorse.start("worker")
        assert_problem(waiting.result(timeout=30), 503, "worker")
    until(zorse.is_ready)
