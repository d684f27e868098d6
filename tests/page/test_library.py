"""Models and data sets, and the models that do not translate."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from models.spec.architecture import DcganSpec, SegmenterSpec
from tests import originals
from tests.page.browsing import (
    AWKWARD,
    choose,
    confirm,
    downloaded,
    drop,
    expect_picture,
    plant_model,
    press,
    run_command,
    shown_job_id,
)
from tests.samples import dataset_files, opened, saved, scene, written, zipped

pytestmark = pytest.mark.xdist_group("page")


def test_import_export_and_delete_a_model(page, zorse, refusals, tmp_path):
    weights = originals.pth(originals.as_if_trained(originals.resnet()).state_dict())
    page.goto("/#/models")
    expect(page.get_by_role("article", name="horse2zebra")).to_contain_text("Realism")
    drop(page.get_by_text("Import a model"), written({"my G.pth": weights}, tmp_path) / "my G.pth")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Name")).to_have_value("my-G")

    refusals.add(409)
    dialog.get_by_label("Name").fill("horse2zebra")
    press(dialog, "Import")
    expect(dialog.get_by_label("Name")).to_have_accessible_error_message(
        "A model named 'horse2zebra' exists. Choose another name."
    )
    dialog.get_by_label("Name").fill("monet")
    confirm(page, "Import")
    card = page.get_by_role("article", name="monet")
    expect(card).to_contain_text("Imported · resnet")

    press(card, "Export")
    run_command(dialog, tmp_path)
    name, content = downloaded(page)
    assert content == (tmp_path / name).read_bytes()
    assert content == zorse.client.get("/models/monet/export").content

    press(card, "Delete")
    confirm(page, "Cancel")
    assert zorse.client.get("/models/monet").status_code == 200
    press(card, "Delete")
    confirm(page, "Delete")
    expect(page.get_by_text("Deleted monet")).to_be_visible()
    assert zorse.client.get("/models/monet").status_code == 404


def test_an_archive_is_reported_on_and_deleted(page, zorse, refusals, tmp_path):
    files = dataset_files() | {f"trainA/{AWKWARD}.png": b"hello"}
    written({"spots.zip": zipped(files), "torn.zip": b"PK\x03\x04"}, tmp_path)
    refusals.add(422)
    page.goto("/#/datasets")
    choose(page, "Archive", tmp_path / "torn.zip")
    press(page, "Add data set")
    expect(page.get_by_role("alert")).to_contain_text("damaged")

    drop(page.get_by_role("heading", name="Data sets"), tmp_path / "spots.zip")
    expect(page.get_by_label("Data set name")).to_have_value("spots")
    press(page, "Add data set")
    page.get_by_text("1 file left out").click()
    expect(page.get_by_text(f"trainA/{AWKWARD}.png: ")).to_be_visible()
    expect(page.locator(".mosaic img")).to_have_count(8)

    press(page, "Delete")
    confirm(page, "Delete")
    expect(page.get_by_role("article", name="discs")).to_contain_text("4 + 4 pictures")
    assert zorse.client.get("/datasets/spots").status_code == 404


def test_loose_files_and_folders_of_one_name_keep_their_sides(page, zorse, tmp_path):
    layout = ["before/images/1.png", "after/images/1.png", "after/images/2.png"]
    written({name: saved(scene(seed=seed)) for seed, name in enumerate(layout)}, tmp_path)
    page.goto("/#/datasets")
    sides = [page.get_by_role("group", name=name, exact=True) for name in ("From", "To")]
    drop(sides[0], tmp_path / "before/images")
    choose(page, "Folder", tmp_path / "after/images", scope=sides[1])
    press(page, "Add data set")
    expect(page.get_by_text("1 + 2 pictures")).to_be_visible()

    press(page.get_by_role("navigation"), "Data sets", "link")
    files = [tmp_path / name for name in layout[1:]]
    choose(page, "Files", *files, scope=sides[0])
    choose(page, "Files", files[0], scope=sides[1])
    report = json.loads(run_command(page, files[0].parent))["report"]
    assert report["counts"] == {"trainA": 2, "trainB": 1}

    # A whole data set is recognised, even if it lands on one side.
    drop(sides[0], written(dataset_files(), tmp_path / "both"))
    expect(page.get_by_role("group", name="Everything at once")).to_contain_text("8 files")


def test_a_segmenter_shows_its_mask_with_a_legend(page, zorse, tmp_path):
    classes = {3: "sky", 7: AWKWARD}
    spec = SegmenterSpec(classes=list(classes.values()), indices=list(classes))
    plant_model(zorse, "parts", spec, target="labels")
    page.goto("/#/models")
    press(page.get_by_role("article", name="parts"), "Try", "link")
    choose(page, "Choose a picture", written({"1.png": saved(scene(256, 256))}, tmp_path) / "1.png")
    expect_picture(page, "The mask", 256, 256)
    mask = np.asarray(opened(downloaded(page)[1]))
    commonest = np.bincount(mask.flat).argmax()
    expect(page.locator(".legend > span").first).to_have_text(
        f"{classes[commonest]}{(mask == commonest).mean():.0%}"
    )


def test_a_model_that_draws_from_noise(page, zorse, tmp_path):
    plant_model(zorse, "dreams", DcganSpec(latent=8, width=2, side=16), source="noise")
    page.goto("/")
    press(page, "Generate", "link")
    expect_picture(page, "The samples", 64, 64)
    page.get_by_label("Samples").fill("4")
    expect_picture(page, "The samples", 32, 32)
    press(page, "Draw others")
    name, content = downloaded(page)
    request = {"model": "dreams", "count": 4, "seed": 1}
    assert content == zorse.client.post("/generate", json=request).content
    run_command(page, tmp_path)
    assert (tmp_path / name).read_bytes() == content


def test_a_model_is_sent_to_be_scored_once_though_the_first_answer_is_lost(page, zorse, refusals):
    taken = []

    def refuse_once_taken(route):
        taken.append(route.fetch().json()["id"])
        zorse.client.post(f"/jobs/{taken[0]}/cancel")
        route.fulfill(status=503, headers={"Retry-After": "1"})

    refusals.add(503)
    page.goto("/#/datasets/discs")
    press(page, "Run a model on it")
    page.get_by_role("dialog").get_by_label("Model").select_option("zebra2horse")
    page.route("**/jobs", refuse_once_taken, times=1)
    confirm(page, "Start")
    assert taken == [shown_job_id(page)]
    request = zorse.job(taken[0])["request"]
    wanted = {"kind": "evaluate", "model": "zebra2horse", "dataset": "discs", "split": "train"}
    assert wanted.items() <= request.items()
