"""Jobs at work: their previews, their scores, and several side by side."""

import pytest
from playwright.sync_api import expect

from models.spec.training import TrainRequest
from models.training.health import WARNINGS
from tests.page.browsing import AWKWARD, expect_picture, press, store_of
from tests.samples import saved, scene
from worker.records.attempts import Attempt
from worker.records.jobs import add_event, preview_key

pytestmark = pytest.mark.xdist_group("page")


@pytest.fixture
def running(zorse):
    """Starts jobs whose worker is the test, for what real runs would take minutes to reach."""
    store, ids = store_of(zorse), []

    def start(name):
        ids.append(store.jobs.submit(TrainRequest(dataset="discs", name=name), {}).id)
        Attempt.claim(store.engine, store.files, ids[-1], lease_s=300)
        return ids[-1]

    yield start
    for job_id in ids:
        if store.jobs.get(job_id).status == "running":
            store.jobs.cancel(job_id)


def announce(store, job_id, kind, **data):
    with store.engine.begin() as connection:
        add_event(connection, job_id, kind, data)


def test_previews_can_be_scrubbed_and_new_ones_leave_the_place_alone(page, zorse, running):
    job_id, store = running("slides"), store_of(zorse)

    def preview(step):
        store.files.write(preview_key(job_id, step), saved(scene(8 * step, 8), "JPEG"))
        announce(store, job_id, "preview", step=step, url=f"/jobs/{job_id}/previews/{step}")

    preview(1)
    preview(2)
    page.goto(f"/#/jobs/{job_id}")
    expect_picture(page, "Preview at step 2", 16, 8)
    scrubber = page.get_by_role("slider", name="Moment in training")
    scrubber.press("Home")
    preview(3)
    expect(scrubber).to_have_attribute("max", "2")
    expect_picture(page, "Preview at step 1", 8, 8)
    press(page, "Play")
    expect_picture(page, "Preview at step 3", 24, 8)


def test_more_running_jobs_than_connections_can_be_compared(page, zorse, running):
    ids, store = {f"rival{n}": running(f"rival{n}") for n in range(7)}, store_of(zorse)

    def review(step, realism):
        for number, (name, job_id) in enumerate(ids.items()):
            scores = {"realism": realism + number / 100, "structure": 0.9, "best": True}
            announce(store, job_id, "scores", step=step, model=name, **scores)

    review(100, 0.2)
    page.goto("/#/jobs")
    for name in ids:
        page.get_by_label(f"Compare {name}").press("Space")
    press(page, "Compare 7 jobs")
    cells = page.locator("tr", has_text="Realism").locator("td")
    expect(cells).to_have_text([f"{26 - number}.0%" for number in range(7)])
    review(200, 0.5)
    expect(cells).to_have_text([f"{56 - number}.0%" for number in range(7)])
    expect(page.locator("mark")).to_have_text("56.0%")
    lines = page.get_by_role("img", name="Realism").locator("path:not(.dots)")
    assert [line.get_attribute("d").count("L") for line in lines.all()] == [1] * 7


def test_a_warning_has_a_plain_title_and_a_failure_its_reason(page, zorse, running):
    job_id, store = running("doomed"), store_of(zorse)
    page.goto(f"/#/jobs/{job_id}")
    announce(store, job_id, "warning", code="collapse", message=WARNINGS["collapse"])
    warning = page.locator(".notice", has_text="Every picture comes out the same")
    expect(warning).to_contain_text(WARNINGS["collapse"])
    Attempt(store.engine, store.files, job_id, 1).fail(AWKWARD)
    expect(page.get_by_role("alert")).to_contain_text(AWKWARD)
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
