"""From two folders to a model, and all that can be done with its job."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.page.browsing import (
    AWKWARD,
    confirm,
    drop,
    expect_no_overflow,
    expect_picture,
    press,
    run_command,
    shown_job_id,
)
from tests.samples import TINY_OPTIONS, labelled_files, written

pytestmark = pytest.mark.xdist_group("page")


def option(page, name):
    return page.locator(f"[name='options.{name}']")


def expect_status(page, status):
    expect(page.locator(".heading .chip")).to_have_text(status)


def test_the_advanced_form_follows_the_methods(page, zorse, refusals, tmp_path):
    page.goto("/#/train?dataset=discs")
    page.get_by_text("Advanced").click()
    for method in zorse.client.get("/methods").json()["data"]:
        page.get_by_label("Method").select_option(method["name"])
        names = page.locator(".options label").all_text_contents()
        assert names == list(method["options"]["properties"])
        variants = page.get_by_label("Variant").locator("option").all_text_contents()
        assert variants == ["None", *method["variants"]]

    page.get_by_label("Method").select_option("cyclegan")
    page.get_by_label("Find an option").fill("betas")
    expect(page.locator(".options .field:visible")).to_have_count(2)
    option(page, "betas").fill("[0.5, 7]")
    page.get_by_label("Credits").fill(AWKWARD)
    detail = json.loads(run_command(page, tmp_path))["detail"]
    assert detail.startswith("options.betas")

    refusals.add(422)
    page.get_by_text("Advanced").click()
    press(page, "Start training")
    expect(option(page, "betas")).to_have_accessible_error_message(detail)
    expect(option(page, "betas")).to_be_focused()


def test_train_follow_cancel_and_resume(page, zorse, refusals, tmp_path):
    files = labelled_files(2).items()
    folders = {"trainA": "red bars", "trainB": "blue bars"}
    pictures = {folders[name[:6]] + name[6:]: it for name, it in files if name[:6] in folders}
    written(pictures | {"red bars/.DS_Store": b"clutter"}, tmp_path)
    page.goto("/#/train")
    drop(page.get_by_role("group", name="From"), tmp_path / "red bars")
    expect(page.get_by_role("group", name="From")).to_contain_text("4 files")
    drop(page.get_by_role("group", name="To", exact=True), tmp_path / "blue bars")
    page.get_by_label("Data set name").fill("by-curl")
    report = json.loads(run_command(page, tmp_path))["report"]
    page.get_by_label("Data set name").fill("stripes")
    press(page, "Add data set")
    expect(page.get_by_text("will turn")).to_have_text(re.compile("red bars into blue bars"))
    assert zorse.client.get("/datasets/stripes").json()["report"] == report
    assert report["classes"]["trainA"] == {"left": 2, "right": 2}
    expect(page.locator(".mosaic img")).to_have_count(8)

    press(page, "Turn the direction round")
    expect(page.get_by_label("Model name")).to_have_value("blue-bars2red-bars")
    page.get_by_label("Model name").fill("reds")
    page.get_by_text("Advanced").click()
    page.get_by_label("Method").select_option("gcgan")
    page.get_by_label("Recipe").select_option("paper")
    page.get_by_label("Working size").fill("32")
    press(page, "5 min")
    for name, value in TINY_OPTIONS.items():
        control = option(page, name)
        (control.select_option if value is False else control.fill)(json.dumps(value))
    press(page, "Start training")
    job_id = shown_job_id(page)
    request = zorse.job(job_id)["request"]
    assert (request["direction"], request["budget"]) == ("AtoB", {"minutes": 5})
    assert TINY_OPTIONS.items() <= request["options"].items()
    expect_status(page, "Running")
    press(page, "Cancel")
    zorse.wait_for(job_id, "preview")
    confirm(page, "Cancel the job")
    expect_status(page, "Canceled")

    page.reload()
    expect(page.get_by_text("Some labels are not used")).to_be_visible()
    expect(page.get_by_role("img", name="Geometry")).to_be_visible()
    expect_picture(page, "Preview at step", 128, 64)

    page.get_by_role("link", name="Try reds@").first.click()
    page.get_by_role("button", name="from stripes").first.click()
    expect_picture(page.get_by_role("figure", name="reds@"), "The translation", 16, 16)
    page.go_back()

    press(page, "Resume")
    confirm(page, "Resume")
    assert zorse.client.post(f"/jobs/{job_id}/cancel").json()["attempt"] == 2
    expect_status(page, "Canceled")
    refusals.add(404)  # The view may ask once more before it is left.
    press(page, "Delete")
    confirm(page, "Delete")
    expect(page.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    assert zorse.client.get(f"/jobs/{job_id}").status_code == 404


def test_cycada_shows_stages_and_accuracies_and_its_task_network_answers(page, zorse):
    zorse.add_dataset("bars", labelled_files(2))
    page.goto("/#/train?dataset=bars")
    press(page, "Use cycada")
    page.get_by_label("Model name").fill("bars")
    page.get_by_label("Steps", exact=True).fill("8")
    page.get_by_label("Variant").select_option("no-pseudo-labels")
    for name in ("batch_size", "task_batch_size"):
        option(page, name).fill("2")
    press(page, "Start training")
    page.set_viewport_size({"width": 360, "height": 740})
    job = zorse.finished(shown_job_id(page))
    expect(page.locator(".stages .done b")).to_have_text(["Source", "Pixel", "Task", "Feature"])
    networks = ("source_only", "pixel_only", "pixel_feature")
    accuracies = [f"{job['result']['metrics'][name]['accuracy']:.1%}" for name in networks]
    expect(page.locator(".meters.large b")).to_have_text(accuracies)
    expect_no_overflow(page)

    press(page, "Try bars-task", "link")
    page.get_by_role("button", name="from bars").first.click()
    image = {"image": zorse.client.get("/datasets/bars/samples/testB/0").content}
    answer = zorse.client.post("/predict", files=image, data={"model": "bars-task"}).json()
    expect(page.locator(".verdict strong")).to_have_text(answer["label"])

    page.go_back()
    press(page, "Train more")
    page.get_by_label("Minutes").fill("2.5")
    confirm(page, "Train more")
    assert zorse.client.post(f"/jobs/{job['id']}/cancel").json()["more_budget"][0]["minutes"] == 2.5
