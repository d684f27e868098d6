"""What users do to the page, and how tests read its answers."""

import os
import re
import subprocess

from playwright.sync_api import expect

from models.networks import build_network
from models.networks.model_file import dump_model
from models.spec.card import Card
from tests.backends import program
from worker.records.models import model_key
from worker.settings import Settings
from worker.store import Store

KEY = "open-sesame"
# It means something to HTML, to the shell, and to curl's -F.
AWKWARD = """-<img src=x> it's "$HOME"; a,b"""


def press(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def choose(page, button, *paths, scope=None):
    with page.expect_file_chooser() as chooser:
        press(scope or page, button)
    chooser.value.set_files(paths)


def drop(target, *paths):
    """As from a file manager, folders included, which a script's own DataTransfer cannot hold."""
    target.scroll_into_view_if_needed()
    box, devtools = target.bounding_box(), target.page.context.new_cdp_session(target.page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "data": data, **place})
    devtools.detach()


def downloaded(page, scope=None):
    """The name and content that the Download button gives."""
    with page.expect_download() as download:
        press(scope or page, "Download")
    return download.value.suggested_filename, download.value.path().read_bytes()


def run_command(scope, folder):
    """Runs the curl command that is shown there, and gives its output."""
    program("curl")
    command = scope.locator(".command code").text_content()
    assert KEY not in command
    env = {"PATH": os.environ["PATH"], "ZORSE_API_KEY": KEY}
    shell = subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True)
    assert shell.returncode == 0, shell.stderr
    return shell.stdout


def expect_picture(scope, alt, width, height):
    image = scope.get_by_alt_text(alt)
    expect(image).to_have_js_property("naturalWidth", width)
    expect(image).to_have_js_property("naturalHeight", height)
    expect(image).to_be_visible()


def expect_no_overflow(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def shown_job_id(page):
    expect(page).to_have_url(re.compile(r"#/jobs/\w+$"))
    return page.url.rpartition("/")[2]


def store_of(zorse):
    return Store(Settings(data_dir=zorse.env["ZORSE_DATA_DIR"]))


def plant_model(zorse, name, spec, **fields):
    """An untrained model, without the seconds that an import's process takes to start."""
    card, store = Card(architecture=spec, scale="resize", size=32, **fields), store_of(zorse)
    with store.loose.unless_kept(key := model_key(card.id)):
        store.files.write(key, dump_model(build_network(spec), card))
        store.models.add(name, key, card)
