"""Files that become jobs."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.page.browsing import (
    AWKWARD,
    choose,
    confirm,
    downloaded,
    drop,
    expect_picture,
    press,
    store_of,
)
from tests.samples import opened, saved, scene, unzipped, written
from tests.videos import video
from worker.records.expiry import expire

pytestmark = pytest.mark.xdist_group("page")


def test_a_dropped_folder_comes_back_as_a_zip(page, zorse, tmp_path):
    pictures = {"ride/1.png": saved(scene()), f"ride/ü/{'long' * 40}.png": saved(scene(50, 30))}
    others = {f"ride/{AWKWARD}.png": b"hello", "ride/.DS_Store": b"clutter"}
    page.goto("/")
    drop(page.get_by_text("Drop a picture here"), written(pictures | others, tmp_path) / "ride")
    expect(page.get_by_role("heading", name="3 files")).to_be_visible()
    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    press(page, "Models", "link")
    page.go_back()

    expect(page.get_by_text(f"ride/{AWKWARD}.png: ")).to_contain_text("not an image")
    expect_picture(page, "ride/1.png", 64, 64)
    name, content = downloaded(page)
    assert name == "ride-horse2zebra.zip"
    results = unzipped(content)
    assert results.keys() == pictures.keys()
    assert opened(results["ride/1.png"]) == opened(zorse.translate(pictures["ride/1.png"]).content)

    expire(store_of(zorse).engine, keep_days=-1)
    press(page, "horse2zebra", "link")
    expect(page.get_by_text("The result has expired")).to_be_visible()
    expect(page.get_by_role("button", name="Download")).to_have_count(0)


def test_a_picture_too_large_to_wait_for_and_a_video_become_jobs(page, zorse, refusals, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (400, 400, 3), np.uint8)
    frames = [np.asarray(scene(64, 48, seed)) for seed in range(2)]
    files = {"large.png": saved(Image.fromarray(noise)), "ride.webm": video(frames, "webm")}
    written(files, tmp_path)
    refusals.add(413)
    page.goto("/")
    page.get_by_text("More settings").click()
    page.get_by_label("Working size").fill("2048")  # so that it cannot finish before the click
    choose(page, "Choose files", tmp_path / "large.png")
    press(page, "Cancel")
    confirm(page, "Cancel the job")
    expect(page.get_by_text("Canceled")).to_be_visible()
    job = zorse.client.get("/jobs").json()["data"][0]
    assert (job["request"]["file"], job["status"]) == ("large.png", "canceled")
    assert job["request"]["size"] == 2048

    page.get_by_label("Working size").fill("64")
    choose(page, "Choose files", tmp_path / "ride.webm")
    expect(page.locator("video")).to_have_js_property("videoWidth", 64)
