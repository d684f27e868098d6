"""One server and one browser for the package. Any console or page error fails its test."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.backends import program
from tests.page.browsing import KEY
from tests.servers import Deployment

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--use-fake-device-for-media-stream=fps=2",
]


@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="package")
def zorse(tmp_path_factory):
    """With a key, so that every picture, event and download has to carry it."""
    settings = {"api_key": KEY, "checkpoint_every_s": 1, "max_image_bytes": 400_000}
    with Deployment(tmp_path_factory.mktemp("page"), **settings) as zorse:
        zorse.client.headers["Authorization"] = f"Bearer {KEY}"
        assert zorse.add_dataset("discs").status_code == 201
        yield zorse


@pytest.fixture(scope="package")
def tab(browser, zorse):
    """Shared, since each new one costs a second. Animations would cost more."""
    return browser.new_page(
        base_url=str(zorse.client.base_url),
        reduced_motion="reduce",
        permissions=["camera", "clipboard-read", "clipboard-write"],
    )


@pytest.fixture
def refusals():
    """Statuses that the test provokes. Chromium logs each such reply as an error."""
    return set()


@pytest.fixture
def page(tab, refusals):
    """Signed in, with nothing left of the last test."""
    errors = []

    def note(message):
        refused = re.match(r"Failed to load resource: .*?(\d{3}|ERR_\w+)", message.text)
        url = message.location["url"]
        # The browser asks for a favicon on behalf of the logo that is opened below.
        expected = refused and (refused[1] in map(str, refusals) or url.endswith("/favicon.ico"))
        if message.type == "error" and not expected:
            errors.append(f"{message.text} at {url}")

    def note_fault(error):
        errors.append(error.stack)

    tab.context.set_offline(False)
    tab.set_viewport_size({"width": 920, "height": 600})
    tab.goto("/static/images/logo.svg")  # It shares the page's storage, and runs nothing.
    tab.evaluate("key => { localStorage.clear(); sessionStorage['zorse-key'] = key }", KEY)
    tab.on("console", note)
    tab.on("pageerror", note_fault)
    yield tab
    tab.remove_listener("console", note)
    tab.remove_listener("pageerror", note_fault)
    assert errors == []
