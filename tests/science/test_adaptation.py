"""CyCADA on made-up digits, and the scores of task networks."""

import numpy as np
import pytest
import torch
from safetensors.torch import load

from models.evaluation.tasks import Confusion
from models.imaging.labels import Classes, Labels
from models.networks.backbones import Backbones
from models.spec.requests import DatasetRequest
from models.spec.training import TrainRequest
from models.training.data import TrainingData
from models.training.loop import Run
from models.training.pictures import Pictures
from tests.samples import labelled_files, written
from tests.science.runs import Recorder, readers, start
from worker.datasets.archive import Archive
from worker.datasets.packing import pack
from worker.jobs.admission import settled_training
from worker.jobs.inputs import training_inputs, unused
from worker.jobs.task_scores import task_scores
from worker.records.types import Dataset
from worker.settings import Settings

SMALL = {"width": 8, "discriminator_width": 8, "batch_size": 8, "task_batch_size": 16}


def prepared(folder, files, **fields):
    with written({"stored": b""}, folder).joinpath("stored").open("wb") as target:
        report = pack(written(files, folder / "in"), target, Settings(), DatasetRequest())
    dataset = Dataset(name="d", report=report, created_at=0, key="")
    request = settled_training(TrainRequest(dataset="d", name="m", **fields), dataset)
    return Archive(folder / "stored"), request


def adapted(folder, files, steps, **options):
    fields = {"method": "cycada", "budget": {"steps": steps}, "options": SMALL | options}
    archive, request = prepared(folder, files, **fields)
    sources, labels = training_inputs(archive, request)
    run = Run(request, sources, folder, Recorder(), Backbones(), labels=labels)
    models = run.train()
    return models, task_scores(run.method, archive, request, models)


def test_cycada_carries_labels_to_a_domain_where_the_source_alone_fails(tmp_path):
    # Enough for each of ten seeds, so that no CPU's rounding decides the outcome.
    quick = {
        "stages": {"source": 0.08, "pixel": 0.75, "task": 0.12, "feature": 0.05},
        "noise": 0, "cycle": 1, "cycles": "both", "discriminator_norm": "none",
        "learning_rate": 0.006, "warmup_steps": 1, "batch_size": 4, "precision": "float32",
    }  # fmt: skip
    _, scores = adapted(tmp_path, labelled_files(24), 180, **quick)
    assert scores["source_only"]["accuracy"] < 0.7
    assert min(scores["pixel_only"]["accuracy"], scores["pixel_feature"]["accuracy"]) > 0.9


def test_every_stage_runs_however_short_the_budget(tmp_path):
    run = start(
        tmp_path,
        recorder := Recorder(),
        method="cycada",
        budget={"steps": 1},
        options={"labels": "classes", "task_network": "lenet", "task_batch_size": 2},
    )
    assert run.train()
    assert [stage for _, stage in recorder.seen["stage"]] == run.method.stages.names


def test_the_targets_labels_change_the_scores_and_never_a_weight(tmp_path):
    files = labelled_files(4)
    swapped = {
        name.replace("B/left/", "B/x/").replace("B/right/", "B/left/"): content
        for name, content in files.items()
    }
    none = {n.replace("/left/", "/images/l").replace("/right/", "/images/r") if "B/" in n else n: c
            for n, c in files.items()}  # fmt: skip
    (first, scores), (second, wrong), (third, unscored) = (
        adapted(tmp_path / str(number), own, 8) for number, own in enumerate((files, swapped, none))
    )
    exact = {} if torch.cuda.is_available() else {"rtol": 0, "atol": 0}
    for name, model in first.items():
        for other in (second, third):
            torch.testing.assert_close(load(model.content), load(other[name].content), **exact)
    assert "unknown" in wrong["pixel_only"]["iou"] and "unknown" not in scores["pixel_only"]["iou"]
    assert list(unscored) == ["label_survival"]


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_source_only_gets_as_many_labelled_batches_as_the_adapted_network(tmp_path, recipe):
    options = SMALL | {"labels": "classes", "batch_size": 2, "task_batch_size": 2, "blocks": 1}
    run = start(tmp_path, method="cycada", recipe=recipe, options=options, budget={"steps": 20})
    run.train()
    method = run.method
    baseline, own = (
        int(method._own[network].state[network.classifier[2].weight]["step"])
        for network in (method.baseline, method.adapted)
    )
    assert baseline == (own if recipe == "fast" else 3)  # The paper's feature stage has no labels.
    assert own >= 3


def test_a_job_names_the_labels_and_pictures_that_it_leaves_out(tmp_path):
    files = labelled_files(2)
    files["trainA/loose.png"] = files["trainA/left/0.png"]
    for method, code in (("cyclegan", "labels"), ("cycada", "unlabelled")):
        archive, request = prepared(tmp_path / method, files, method=method)
        found = unused(archive, request, training_inputs(archive, request)[0])
        (first, message), (last, of_target) = found
        assert (first, last) == (code, "labels") and "trainB" in of_target
        assert "trainA" in message or "1 of the pictures" in message


def test_a_mask_follows_its_picture_through_every_crop_and_turn(tmp_path):
    mask = np.random.default_rng(0).integers(2, size=(5, 7)).repeat(20, 0).repeat(20, 1)
    sources = dict.fromkeys("AB", readers([np.dstack([mask * 255] * 3)]))
    labels = Labels(Classes(["0", "1"], [0, 1]), [mask[::2, ::2].astype(np.int16).copy])
    options = {"crop": 48, "shrink": 1.5, "turn": True, "batch_size": 16}
    request = TrainRequest(dataset="d", name="m", size=80, options=options)
    pictures = Pictures(sources, request, tmp_path, labels)
    data = TrainingData(pictures, request.resolved_options(), 0, torch.device("cpu"), None)
    drawn = data.draw("A", 0)
    assert ((drawn.pictures[:, 0] > 0) == drawn.labels).float().mean() > 0.97
    assert data.draw("B", 0).labels is None


def test_scores_come_from_one_pooled_confusion_matrix():
    confusion = Confusion(["a", "b", "c"])
    confusion.add(np.array([[0, 0, 1, 2]]), np.array([[0, 0, 0, -1]]))
    confusion.add(np.array([[1, 2]]), np.array([[1, 1]]))
    assert confusion.scores() == {
        "accuracy": 3 / 5,
        "class_accuracy": round((2 / 3 + 1 / 2) / 2, 4),
        "mean_iou": 0.5,
        "iou": {"a": 0.6667, "b": 0.3333},
    }
