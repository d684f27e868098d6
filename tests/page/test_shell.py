"""Signing in, losing the connection, the keyboard, phones and themes."""

import pytest
from playwright.sync_api import expect

from tests.page.browsing import KEY, choose, expect_no_overflow, expect_picture, press
from tests.samples import saved, scene, written

pytestmark = pytest.mark.xdist_group("page")


def test_sign_in_by_keyboard_leads_to_the_view_that_was_wanted(page, refusals):
    refusals.add(401)
    page.goto("/#/datasets/discs")
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type("wröng ✓\n")
    expect(page.get_by_role("alert")).to_contain_text("missing or wrong")
    page.keyboard.type(f"{KEY}\n")
    expect(page.locator(".mosaic img")).to_have_count(8)

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Train a model")).to_be_focused()


def test_work_goes_on_when_the_connection_is_back(page, refusals, tmp_path):
    refusals.add("ERR_INTERNET_DISCONNECTED")
    page.goto("/")
    expect(page.locator(".example img").nth(2)).to_be_visible()
    page.context.set_offline(True)
    choose(page, "Choose files", written({"1.png": saved(scene())}, tmp_path) / "1.png")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.context.set_offline(False)
    expect_picture(page, "The translation", 64, 64)
    expect(page.get_by_text("Reconnecting")).to_be_hidden()

    page.context.set_offline(True)
    press(page, "Models", "link")
    expect(page.get_by_role("heading", name="No connection")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_role("article", name="horse2zebra")).to_be_visible()


def test_every_view_fits_a_phone_and_the_theme_can_be_switched(page, refusals):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    refusals.add(404)
    for address, text in {
        "translate": "Try this photo",
        "train": "Or everything at once",
        "train?dataset=discs": "Start training",
        "jobs": "They go on when",
        "jobs/nothing": "Unknown job 'nothing'",
        "models": "Shipped with Zorse",
        "datasets": "Add a data set",
    }.items():
        page.goto(f"/#/{address}")
        expect(page.get_by_text(text)).to_be_visible()
        expect_no_overflow(page)

    expect(page.locator("html")).to_have_css("background-color", "rgb(21, 20, 18)")
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(247, 245, 241)")
