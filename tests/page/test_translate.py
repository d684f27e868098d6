"""One picture in, and its translation out with no further click."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.page.browsing import (
    AWKWARD,
    choose,
    downloaded,
    drop,
    expect_picture,
    press,
    run_command,
)
from tests.samples import levels_apart, opened, saved, scene, written

pytestmark = pytest.mark.xdist_group("page")

PASTE = """async () => {
  const canvas = new OffscreenCanvas(70, 50);
  canvas.getContext("2d").fillRect(0, 0, 70, 50);
  await navigator.clipboard.write([new ClipboardItem({ "image/png": canvas.convertToBlob() })]);
}"""


def test_the_first_click_gives_a_zebra_under_a_slider(page, tmp_path):
    page.goto("/")
    expect(page.get_by_role("link", name="CC BY-SA 4.0")).to_be_visible()
    press(page, "Try this photo")
    expect_picture(page, "The translation", 1200, 840)
    expect(page.locator(".tile figcaption")).to_contain_text(re.compile(r"840 · [\d.]+ m?s"))
    name, content = downloaded(page)
    run_command(page, tmp_path)
    assert (tmp_path / name).read_bytes() == content
    before = opened(page.request.get("/static/images/horse.jpg").body())
    flank = (250, 350, 700, 480)
    assert levels_apart(before.crop(flank), opened(content).crop(flank)).mean() > 30

    slider, frame = page.get_by_role("slider", name="Before and after"), page.locator(".frame")
    frame.click(position={"x": frame.bounding_box()["width"] / 4, "y": 60})
    slider.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuenow", "30")
    expect(page.locator(".layer.after")).to_have_css("clip-path", re.compile(r" (30|29\.9|30\.\d)"))

    press(page, "Zoom in")
    frame.press("+")
    images = [page.get_by_alt_text(alt) for alt in ("Your picture", "The translation")]
    centred = images[0].bounding_box()
    assert centred["width"] == pytest.approx(4 * frame.bounding_box()["width"], abs=1)
    frame.press("ArrowRight")
    assert images[0].bounding_box() == images[1].bounding_box()
    assert images[0].bounding_box()["x"] < centred["x"]


def test_a_dropped_photo_is_upright_and_its_command_gives_the_same_file(page, zorse, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # turned a quarter
    photo = saved(scene(90, 60), "JPEG", exif=exif)
    written({f"{AWKWARD}.jpg": photo}, tmp_path)
    page.goto("/")
    drop(page.get_by_text("Drop a picture here"), tmp_path / f"{AWKWARD}.jpg")
    for alt in ("Your picture", "The translation"):
        expect_picture(page, alt, 60, 90)

    page.get_by_label("Strength").fill("0.5")
    expect(page.locator(".command")).to_contain_text("strength=0.5")
    _, content = downloaded(page)
    assert content == zorse.translate(photo, strength=0.5).content
    run_command(page, tmp_path)
    assert (tmp_path / f"{AWKWARD}-horse2zebra.jpg").read_bytes() == content

    press(page, "Copy the command")
    expect(page.get_by_text("Command copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == page.locator(".command code").text_content()


def test_pasted_photographed_picked_and_example_pictures(page, refusals, tmp_path):
    written({"scan.tif": saved(scene(120, 60), "TIFF"), "notes.png": b"hello"}, tmp_path)
    page.goto("/")
    page.get_by_role("button", name="from discs").first.click()
    expect_picture(page, "The translation", 48, 40)

    page.evaluate(PASTE)
    page.keyboard.press("ControlOrMeta+v")
    expect_picture(page, "The translation", 70, 50)

    # A browser cannot read a TIFF, but the download stays one.
    choose(page, "Choose files", tmp_path / "scan.tif")
    for alt in ("Your picture", "The translation"):
        expect_picture(page, alt, 120, 60)
    name, content = downloaded(page)
    assert (name, opened(content).format) == ("scan-horse2zebra.tiff", "TIFF")

    refusals.add(422)
    choose(page, "Choose files", tmp_path / "notes.png")
    expect(page.locator(".tile").get_by_role("alert")).to_contain_text("not an image")

    press(page, "Camera")
    press(page, "Take the photo")
    name, content = downloaded(page)
    assert name == "photo-horse2zebra.jpg"
    expect_picture(page, "The translation", *opened(content).size)


def test_models_are_compared_on_one_picture(page, zorse, tmp_path):
    picture = saved(scene())
    page.goto("/")
    choose(page, "Choose files", written({"disc.png": picture}, tmp_path) / "disc.png")
    page.get_by_label("Compare").check()
    page.get_by_role("checkbox", name="zebra2horse").check()
    for model in ("horse2zebra", "zebra2horse"):
        _, content = downloaded(page, page.get_by_role("figure", name=model))
        assert content == zorse.translate(picture, model=model).content
    first, second = page.get_by_role("slider", name="Before and after").all()
    first.press("End")
    expect(second).to_have_attribute("aria-valuenow", "100")

    page.reload()
    expect(page.get_by_role("checkbox", name="zebra2horse")).to_be_checked()
