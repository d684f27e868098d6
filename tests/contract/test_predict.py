"""From a labelled upload to adapted predictions, and samples from noise."""

import io
import zipfile

import numpy as np

from models.networks import build_network
from models.networks.model_file import dump_model
from models.spec.architecture import CoganSpec
from models.spec.card import Card
from tests.contract.conftest import embedded_only
from tests.samples import labelled_files, opened
from tests.servers import assert_problem


@embedded_only
def test_cycada_from_upload_to_predictions(zorse):
    files = labelled_files(3)
    report = zorse.add_dataset("bars", files).json()["report"]
    assert report["classes"]["trainA"] == {"left": 3, "right": 3}
    request = {"dataset": "bars", "name": "bars", "method": "cycada", "budget": {"steps": 8}}
    job_id = zorse.client.post("/jobs", json=request).json()["id"]
    stages = [data["stage"] for _, kind, data in zorse.events(job_id) if kind == "stage"]
    assert stages == ["source", "pixel", "task", "feature"]
    result = zorse.job(job_id)["result"]
    assert result["models"] == ["bars", "bars-reverse", "bars-task"]
    assert {"source_only", "pixel_only", "label_survival"} < result["metrics"].keys()

    request = {"kind": "predict", "dataset": "bars", "model": "bars-task"}
    job = zorse.finished(zorse.client.post("/jobs", json=request).json()["id"])
    counts = {"counts": {"pictures": 6, "labelled": 6}}
    assert job["result"]["metrics"] == result["metrics"]["pixel_feature"] | counts
    for answer in zorse.client.get(f"/jobs/{job['id']}/result").json():
        image = {"image": files[f"testB/{answer.pop('file')}"]}
        served = zorse.client.post("/predict", files=image, data={"model": "bars-task"})
        assert served.json() == answer

    assert_problem(zorse.translate(image["image"], model="bars-task"), 422, "POST /predict")
    refused = zorse.client.post("/predict", files=image, data={"model": "bars"})
    assert_problem(refused, 422, "POST /translate")
    request = {"dataset": "discs", "name": "unlabelled", "method": "cycada"}
    assert_problem(zorse.client.post("/jobs", json=request), 422, "needs labels")


def test_generate(zorse):
    spec = CoganSpec(latent=4, width=2)
    network = build_network(spec)
    for weight in network.parameters():
        weight.data *= 4  # so that its samples differ
    content = dump_model(network, Card(architecture=spec, scale="resize", size=28))
    assert zorse.add_model("pairs", content).json()["uses"] == ["translate", "generate"]

    def generate(**fields):
        return zorse.client.post("/generate", json={"model": "pairs"} | fields)

    def pixels(**fields):
        return np.array(opened(generate(**fields).content))

    sheet = pixels(count=20)
    assert sheet.shape == (4 * 28, 5 * 28, 3)
    assert np.array_equal(sheet[:28, :28], pixels()) and not np.array_equal(
        pixels(seed=1), pixels()
    )
    assert np.array_equal(pixels(domain="both"), np.hstack([pixels(domain="A"), pixels()]))
    with zipfile.ZipFile(io.BytesIO(generate(count=2, format="zip").content)) as samples:
        assert np.array_equal(opened(samples.read("0-0001.png")), sheet[:28, 28:56])
    assert_problem(generate(count=0), 422, "count")
    assert_problem(generate(model="horse2zebra"), 422, "cannot generate")
