import numpy as np
import pytest
from PIL import Image

from tests.contract.conftest import cluster_only
from tests.samples import dataset_files, levels_apart, opened, saved
from tests.servers import assert_problem


def evaluate(zorse, **fields):
    request = {"kind": "evaluate", "model": "horse2zebra", "dataset": "discs"}
    return zorse.client.post("/jobs", json=request | fields)


@cluster_only
def test_an_evaluation_does_not_wait_for_training_and_scores_what_is_served(zorse):
    files = dataset_files()
    files |= {name.replace("train", "test"): content for name, content in files.items()}
    disc = (np.array(opened(files["testA/0.png"])) == (165, 42, 42)).all(2)
    files["testA_masks/0.png"] = saved(Image.fromarray(disc.astype(np.uint8)))
    assert zorse.add_dataset("scored", files, paired=True).json()["report"]["paired"]
    training = zorse.submit("in-the-way", 10**8).json()["id"]
    try:
        job = zorse.finished(
            evaluate(zorse, dataset="scored", size=64, model="aerial2map").json()["id"]
        )
        assert zorse.job(training)["status"] == "running"
    finally:
        zorse.client.post(f"/jobs/{training}/cancel")

    metrics = job["result"]["metrics"]
    assert zorse.client.get(f"/jobs/{job['id']}/result").json() == metrics
    assert metrics["counts"] == {"sources": 4, "targets": 4, "pairs": 4}
    for name in ("fid", "kid", "dinov2_distance"):
        assert metrics[f"{name}_interval"][0] < metrics[name] < metrics[f"{name}_interval"][1]
    assert metrics["untranslated"]["boundary"] > max(0.9, metrics["boundary"])
    assert metrics["structure"] < 1
    errors = []
    for number in range(4):
        result = zorse.translate(files[f"testA/{number}.png"], size=64, model="aerial2map")
        apart = levels_apart(opened(result.content), opened(files[f"testB/{number}.png"]))
        errors.append(np.sqrt(3 * np.square(apart).mean()))
    assert metrics["rmse"] == pytest.approx(np.mean(errors), rel=1e-3)
    assert metrics["constant_colour"]["rmse"] > 0


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({}, 422, "pictures in testA"),
        ({"model": "nothing"}, 404, "Unknown model"),
        ({"name": "x"}, 422, "Unknown field 'name'"),
        ({"split": "val"}, 422, "split"),
    ],
)
def test_bad_evaluations_are_refused_at_submission(zorse, fields, status, cause):
    assert_problem(evaluate(zorse, **fields), status, cause)
