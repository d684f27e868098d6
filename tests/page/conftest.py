"""One server and one browser for the package. Any console or page error fails its test."""

import json
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.browsing import KEY
from tests.servers import Deployment, program

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--use-fake-device-for-media-stream",
]


@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=15_000)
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
def context(browser, zorse):
    # Without a GPU, animations would take most of the browser's time.
    return browser.new_context(
        base_url=str(zorse.client.base_url),
        viewport={"width": 1100, "height": 760},
        reduced_motion="reduce",
        permissions=["camera", "clipboard-read", "clipboard-write"],
    )


@pytest.fixture
def refusals():
    """Statuses that the test provokes. Chromium logs each such reply as an error."""
    return set()


@pytest.fixture
def signed_out(context, refusals):
    page, errors = context.new_page(), []

    def note(message):
        refused = re.match(r"Failed to load resource: .*?(\d{3}|ERR_\w+)", message.text)
        if message.type == "error" and not (refused and refused[1] in map(str, refusals)):
            errors.append(f"{message.text} at {message.location['url']}")

    page.on("console", note)
    page.on("pageerror", lambda error: errors.append(error.stack))
    yield page
    page.close()
    context.set_offline(False)
    assert errors == []


@pytest.fixture
def page(signed_out):
    signed_out.add_init_script(f"sessionStorage.setItem('zorse-key', {json.dumps(KEY)})")
    return signed_out
