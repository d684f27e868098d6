"""Retries, crowds and clients that leave, and what an operator sees of them."""

import contextlib
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests import originals
from tests.contract.conftest import MAX_WAITING, cluster_only
from tests.load import run_load
from tests.samples import saved, scene
from tests.servers import ENDLESS, assert_problem, until

PICTURE = saved(scene())


def serving_part(zorse):
    return "translate" if zorse.queue == "cluster" else "api"


@contextlib.contextmanager
def frozen_server(zorse):
    zorse.translate(PICTURE).raise_for_status()
    (server,) = zorse.children("worker.operations.serve", serving_part(zorse))
    server.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.send_signal(signal.SIGCONT)


def metric(zorse, name, **labels):
    families = text_string_to_metric_families(zorse.client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def waiting(zorse):
    return metric(zorse, "zorse_queue_depth", queue="calls")


def sent(zorse, request):
    """A connection on which the request has been sent, and which reads no reply."""
    connection = socket.create_connection((request.url.host, request.url.port))
    headers = b"".join(b"%s: %s\r\n" % header for header in request.headers.raw)
    connection.sendall(
        b"POST %s HTTP/1.1\r\n%s\r\n%s" % (request.url.raw_path, headers, request.read())
    )
    return connection


def translation(zorse, request_id, model="horse2zebra"):
    return zorse.client.build_request(
        "POST", "/translate", files={"image": PICTURE}, data={"model": model},
        headers={"X-Request-ID": request_id},
    )  # fmt: skip


def test_a_retried_submission_gives_the_same_job(zorse):
    request = {"dataset": "discs", "name": "once", "budget": {"steps": ENDLESS}}
    key, apis = {"Idempotency-Key": "7 é".encode()}, list(zorse.clients.values()) * 4
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda api: api.post("/jobs", json=request, headers=key), apis))
    assert {response.status_code for response in responses} == {202}
    (job_id,) = {response.json()["id"] for response in responses}
    zorse.client.post(f"/jobs/{job_id}/cancel")
    assert zorse.client.post("/jobs", json=request, headers=key).json()["status"] == "canceled"
    assert_problem(zorse.client.post("/jobs", json=request | {"seed": 1}, headers=key), 422, job_id)

    headers = {"Idempotency-Key": "upload", "Prefer": "respond-async"}
    first, again, other = (
        zorse.client.post("/translate", files={"image": picture}, headers=headers)
        for picture in (PICTURE, PICTURE, saved(scene(seed=1)))
    )
    assert first.json()["id"] == again.json()["id"]
    assert_problem(other, 422, "another request")
    zorse.client.post(f"{first.headers['location']}/cancel")


def test_overload_is_refused_and_work_for_clients_that_left_is_dropped(zorse):
    zorse.add_model("unasked", originals.pth(originals.resnet(blocks=1).state_dict()))
    with frozen_server(zorse):
        patient = sent(zorse, translation(zorse, "patient"))
        until(lambda: waiting(zorse) == 1)
        with contextlib.ExitStack() as crowd:
            for _ in range(MAX_WAITING - 1):
                crowd.enter_context(sent(zorse, translation(zorse, "left", "unasked")))
            until(lambda: waiting(zorse) == MAX_WAITING)
            refused = zorse.translate(PICTURE)
            assert_problem(refused, 503, "Too many")
            assert refused.headers["retry-after"] and refused.elapsed.total_seconds() < 2
            assert zorse.client.get("/jobs").status_code == 200
        until(lambda: zorse.queue == "embedded" or waiting(zorse) == 1)
    with patient:
        assert patient.recv(12) == b"HTTP/1.1 200"
    until(lambda: waiting(zorse) == 0)

    zorse.client.send(translation(zorse, "stayed", "unasked")).raise_for_status()
    lines = zorse.log(serving_part(zorse))
    loaded_for = [line.get("request_id") for line in lines if line["event"] == "Loading a model"]
    assert "stayed" in loaded_for and "left" not in loaded_for
    assert metric(zorse, "zorse_request_seconds_count", status="499") == MAX_WAITING - 1


def test_an_import_ends_when_its_client_leaves(zorse):
    def importers():
        return zorse.children("worker.operations.import_model", serving_part(zorse))

    before, files = zorse.stored(), {"file": originals.pth(originals.resnet().state_dict())}
    with sent(
        zorse, zorse.client.build_request("POST", "/models", files=files, data={"name": "x"})
    ):
        until(importers)[0].send_signal(signal.SIGSTOP)  # So it cannot simply finish.
    until(lambda: not importers() and zorse.stored() <= before, timeout_s=10)
    assert_problem(zorse.client.get("/models/x"), 404)


def test_metrics_and_logs_follow_a_job(zorse):
    def jobs(status):
        return metric(zorse, "zorse_jobs", kind="train", status=status)

    canceled = jobs("canceled")
    running = zorse.submit("watched", ENDLESS, {"X-Request-ID": "trace-1"})
    job_id, queued = running.json()["id"], zorse.submit("behind", 1).json()["id"]
    assert running.headers["x-request-id"] == "trace-1"
    until(lambda: jobs("running") == 1)
    assert jobs("queued") == metric(zorse, "zorse_queue_depth", queue="long") == 1
    for job in (queued, job_id):
        zorse.client.post(f"/jobs/{job}/cancel")
    assert (jobs("running"), jobs("canceled")) == (0, canceled + 2)
    cancels = {"method": "POST", "route": "/jobs/{id}/cancel", "status": "200"}
    assert metric(zorse, "zorse_request_seconds_bucket", le="+Inf", **cancels) >= 2

    def about_job(part):
        return {line["event"]: line for line in zorse.log(part) if line.get("job_id") == job_id}

    assert about_job("api")["Job queued"]["request_id"] == "trace-1"
    assert until(lambda: about_job(zorse.trainer_host).get("Job stopped"))["status"] == "canceled"


@pytest.mark.parametrize("path", ["/models/a%0A%1B%5B2J%00b", "/jobs/%0D%0A{}%00", "/%22%0A"])
def test_a_clients_text_stays_text_in_logs_headers_and_metrics(zorse, path):
    response = zorse.client.get(path, headers={"X-Request-ID": 'a" b'})
    assert_problem(response, 404)
    request_id = response.headers["x-request-id"]
    # The line is written after the reply is sent.
    (line,) = until(lambda: [x for x in zorse.log("api") if x.get("request_id") == request_id])
    assert line["path"] == response.url.path and request_id.isalnum()
    assert response.url.path not in zorse.client.get("/metrics").text


@cluster_only
def test_both_apis_serve_a_job_that_another_machine_trained(zorse):
    job_id = zorse.submit("shared", 2).json()["id"]
    assert list(zorse.events(job_id, api="api2")) == list(zorse.events(job_id))
    one, two = (
        api.post("/translate", files={"image": PICTURE}, data={"model": "shared"})
        for api in zorse.clients.values()
    )
    assert (one.status_code, one.content) == (200, two.content)
    name = f"models/{zorse.client.get('/models/shared').json()['id']}.safetensors"
    assert name in zorse.stored()
    assert [part for part in zorse.parts if (zorse.data_dir(part) / "cache" / name).exists()] == [
        "translate"
    ]
    assert not list(zorse.folder.glob("*/zorse.db")) + list(zorse.folder.glob("*/files"))


@cluster_only
def test_64_clients_get_their_own_results_and_memory_stays_flat(zorse):
    """`make benchmark-load` is the same at full size."""
    zorse.add_model("tiny", originals.pth(originals.resnet(blocks=1).state_dict()), size=16)
    outcome = run_load(zorse, clients=64, requests=1000, side=16, model="tiny")
    assert (outcome.wrong, len(outcome.seconds)) == (0, 1000)
    assert outcome.memory[-1] - outcome.memory[2] < 10 * 2**20
