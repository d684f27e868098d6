import pytest

from tests.contract.conftest import cluster_only, embedded_only
from tests.samples import TINY_OPTIONS, dataset_files, opened, saved, scene
from tests.servers import ENDLESS, assert_problem, until

PICTURE = saved(scene(50, 40))


@embedded_only
def test_the_default_job_ends_in_a_model_that_serves(zorse):
    request = {"dataset": "discs", "name": "default", "budget": {"steps": 3}, "size": 64}
    response = zorse.client.post("/jobs", json=request)
    assert response.status_code == 202
    job = response.json()
    assert (job["kind"], job["status"], job["attempt"]) == ("train", "queued", 1)
    assert_problem(zorse.client.post("/jobs", json=request), 409, "reserved")

    events = list(zorse.events(job["id"]))
    last = {kind: data for _, kind, data in events}
    assert last["plan"]["request"]["options"]["changes"] in ("object", "look", "redrawn")
    assert (last["progress"]["step"], last["progress"]["progress"]) == (3, 1)
    assert {"statistics", "feature_adversarial", "mask"} <= last["progress"]["losses"].keys()
    assert opened(zorse.client.get(last["preview"]["url"]).content).size == (4 * 64, 2 * 64)
    assert last["status"]["status"] == "succeeded"
    assert list(zorse.events(job["id"], after=events[1][0])) == events[2:]

    job = zorse.job(job["id"])
    assert (job["progress"], job["result"]["models"]) == (1, ["default"])
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert opened(zorse.translate(PICTURE, model="default").content).size == (50, 40)
    result = zorse.client.get(f"/jobs/{job['id']}/result")
    assert result.content == zorse.client.get("/models/default/export").content
    assert_problem(zorse.client.post(f"/jobs/{job['id']}/cancel"), 409, "succeeded")

    assert zorse.client.delete(f"/jobs/{job['id']}").status_code == 204
    assert zorse.translate(PICTURE, model="default").status_code == 200


@embedded_only
def test_cancel_resume_and_delete(zorse):
    running = zorse.submit("endless", ENDLESS).json()["id"]
    seen, _ = zorse.wait_for(running, "checkpoint")
    waiting = zorse.submit("waiting", 2).json()["id"]
    assert [job["id"] for job in zorse.client.get("/jobs?limit=2").json()["data"]] == [
        waiting,
        running,
    ]
    assert zorse.client.get(f"/jobs?after={waiting}").json()["data"][0]["id"] == running

    assert zorse.translate(PICTURE).status_code == 200
    assert_problem(zorse.translate(PICTURE, model="endless"), 404, "not ready")
    assert_problem(zorse.client.delete("/datasets/discs"), 409, "in use")
    assert_problem(zorse.client.delete(f"/jobs/{running}"), 409, "Cancel")
    assert_problem(zorse.client.post(f"/jobs/{running}/resume"), 409, "running")

    for job_id in (waiting, running):
        assert zorse.client.post(f"/jobs/{job_id}/cancel").json()["status"] == "canceled"
    until(lambda: not any((zorse.data_dir(zorse.trainer_host) / "scratch").iterdir()))
    assert zorse.job(waiting)["started_at"] is None
    saved_last = zorse.client.get(f"/jobs/{running}/checkpoints").json()["data"][-1]
    assert zorse.translate(PICTURE, model=saved_last["model"]).status_code == 200

    kept = zorse.client.post("/models", data={"name": "kept", "checkpoint": saved_last["model"]})
    assert kept.json()["training"]["steps"] == saved_last["step"]

    *_, (seen, _, _) = zorse.events(running)
    assert zorse.client.post(f"/jobs/{running}/resume").json()["attempt"] == 2
    assert zorse.wait_for(running, "progress", seen)[1]["step"] == saved_last["step"] + 1
    zorse.client.post(f"/jobs/{running}/cancel")
    for job_id in (waiting, running):
        assert zorse.client.delete(f"/jobs/{job_id}").status_code == 204
    assert_problem(zorse.translate(PICTURE, model=saved_last["model"]), 404, "Unknown")
    assert zorse.translate(PICTURE, model="kept").status_code == 200


@cluster_only
def test_more_budget_moves_the_name_and_keeps_the_old_model(zorse):
    job_id = zorse.submit("grown", 2).json()["id"]
    resume = f"/jobs/{job_id}/resume"
    zorse.finished(job_id)
    first = zorse.client.get("/models/grown/export").content
    assert_problem(zorse.client.post(resume), 409, "Give it a budget")

    job = zorse.client.post(resume, json={"budget": {"steps": 3}}).json()
    assert (job["status"], job["result"], job["more_budget"][0]["steps"]) == ("queued", None, 3)
    assert zorse.translate(PICTURE, model="grown").status_code == 200
    assert_problem(zorse.client.delete("/models/grown"), 409, "in use")
    assert zorse.finished(job_id)["result"]["metrics"]["steps"] == 5
    assert zorse.client.delete(f"/jobs/{job_id}").status_code == 204
    assert zorse.client.get("/models/grown").json()["training"]["steps"] == 5
    assert zorse.client.get("/models/grown@2/export").content == first


@embedded_only
def test_pairs_are_needed_at_submission_and_strays_are_reported(zorse):
    files = dataset_files()
    apart = {name.replace("B/", "B/x"): content for name, content in files.items()}
    assert zorse.add_dataset("apart", apart).json()["report"]["same_named"]["train"] == 0
    options = TINY_OPTIONS | {"paired": 1}
    assert_problem(zorse.submit("p", 1, dataset="apart", options=options), 422, "needs pairs")
    assert_problem(zorse.add_dataset("untrue", apart, paired=True), 422, "said to be paired")

    files["trainB/0.jpg"] = files.pop("trainB/0.png")
    zorse.add_dataset("strays", files | {"trainA/alone.png": PICTURE})
    job_id = zorse.submit("p", 1, dataset="strays", options=options).json()["id"]
    assert "1 of the pictures" in zorse.wait_for(job_id, "warning")[1]["message"]
    assert "paired" in zorse.finished(job_id)["result"]["metrics"]["losses"]


@embedded_only
def test_cyclegan_registers_both_directions(zorse):
    job = zorse.finished(zorse.submit("pair", 2, method="cyclegan", direction="BtoA").json()["id"])
    assert job["result"]["models"] == ["pair", "pair-reverse"]
    cards = [zorse.client.get(f"/models/{name}").json() for name in job["result"]["models"]]
    assert [(card["source"], card["target"]) for card in cards] == [("B", "A"), ("A", "B")]
    assert zorse.translate(PICTURE, model="pair-reverse").status_code == 200


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"dataset": "nothing"}, 404, "Unknown data set 'nothing'"),
        ({"method": "magic"}, 422, "Unknown method 'magic'"),
        ({"method": "auto"}, 422, "no 'paper' recipe"),
        ({"epochs": 3}, 422, "Unknown field 'epochs'"),
        ({"options": {"lambda": 1}}, 422, "Unknown field 'options.lambda'"),
        ({"options": {"transform": "spin"}}, 422, "options.transform"),
        ({"options": {"crop": 64}}, 422, "does not fit"),
        ({"options": {"crop": [32, 64], "transform": "rot"}}, 422, "square crop"),
        ({"options": {"mask": 1}}, 422, "fast recipe"),
        ({"budget": {"steps": 1, "minutes": 1}}, 422, "either minutes or steps"),
        ({"init": "horse2zebra"}, 422, "painter"),
        ({"kind": "bake"}, 422, "Unknown kind 'bake'"),
        ({"options": {"backbones": ["../secret"]}}, 422, "options.backbones"),
        ({"name": "horse2zebra"}, 409, "exists"),
    ],
)
def test_bad_jobs_are_refused_at_submission(zorse, fields, status, cause):
    before = zorse.client.get("/jobs").json()["data"]
    assert_problem(zorse.submit(**{"name": "bad", "steps": 1} | fields), status, cause)
    assert len(zorse.client.get("/jobs").json()["data"]) == len(before)


def test_bodies_that_are_not_json(zorse):
    as_json = {"Content-Type": "application/json"}
    assert_problem(zorse.client.post("/jobs", content="{", headers=as_json), 400, "JSON")
    assert_problem(zorse.client.post("/jobs", data={"name": "x"}), 415, "application/json")
    half_a_character = r'{"dataset": "discs", "name": "x", "credits": ["\ud800"]}'
    refused = zorse.client.post("/jobs", content=half_a_character, headers=as_json)
    assert_problem(refused, 422, "credits")
    assert_problem(zorse.client.get("/jobs/nothing/events"), 404, "Unknown job")


def test_methods_and_openapi(zorse):
    methods = {method["name"]: method for method in zorse.client.get("/methods").json()["data"]}
    assert methods["cyclegan"]["recipes"] == methods["gcgan"]["recipes"] == ["fast", "paper"]
    assert methods["gcgan"]["options"]["properties"]["geometry"]["type"] == "number"
    assert "mix-comb" in methods["gcgan"]["variants"]
    assert methods["cycada"]["presets"]["paper"]["semantic"] == 1
    assert "/translate" in zorse.client.get("/openapi.json").json()["paths"]
