"""Jobs at work: their previews, their scores, and several side by side."""

import pytest
from playwright.sync_api import expect

from models.spec.training import TrainRequest
from models.training.health import WARNINGS
from tests.page.browsing import AWKWARD, expect_picture, press, store_of
from tests.samples import saved, scene
from worker.records.attempts import Attempt

pytestmark = pytest.mark.xdist_group("page")


@pytest.fixture
def start(zorse):
    """Starts jobs whose worker is the test, for what real runs would take minutes to reach."""
    store, attempts = store_of(zorse), []

    def start(name):
        job = store.jobs.submit(TrainRequest(dataset="discs", name=name), {})
        attempts.append(Attempt.claim(store.engine, store.files, job.id, lease_s=300))
        return attempts[-1]

    yield start
    for attempt in attempts:
        attempt.fail("The test is over.")


def test_previews_can_be_scrubbed_and_new_ones_leave_the_place_alone(page, start):
    attempt = start("slides")

    def preview(step):
        attempt.preview(step, saved(scene(8 * step, 8), "JPEG"))

    preview(1)
    preview(2)
    page.goto(f"/#/jobs/{attempt.job_id}")
    expect_picture(page, "Preview at step 2", 16, 8)
    scrubber = page.get_by_role("slider", name="Moment in training")
    scrubber.press("Home")
    preview(3)
    expect(scrubber).to_have_attribute("max", "2")
    expect_picture(page, "Preview at step 1", 8, 8)
    press(page, "Play")
    expect_picture(page, "Preview at step 3", 24, 8)


def test_time_left_scores_warnings_and_a_failure(page, start):
    attempt = start("doomed")
    page.goto(f"/#/jobs/{attempt.job_id}")
    attempt.report(0.5)  # of 30 minutes
    expect(page.get_by_text("About 15 min left")).to_be_visible()
    scores = {"realism": 0.25, "structure": 0.75, "best": True}
    attempt.announce("scores", {"step": 100, "model": "doomed", **scores})
    expect(page.locator(".legend > span")).to_have_text(["Realism0.25", "Structure0.75"])

    attempt.announce("warning", {"code": "collapse", "message": WARNINGS["collapse"]})
    warning = page.locator(".notice", has_text="Every picture comes out the same")
    expect(warning).to_contain_text(WARNINGS["collapse"])

    attempt.fail(AWKWARD)
    expect(page.get_by_role("alert")).to_contain_text(AWKWARD)
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_more_running_jobs_than_connections_can_be_compared(page, start):
    attempts = {f"rival{number}": start(f"rival{number}") for number in range(7)}

    def review(step, realism):
        for number, (name, attempt) in enumerate(attempts.items()):
            scores = {"realism": realism + number / 100, "structure": 0.9, "best": True}
            attempt.announce("scores", {"step": step, "model": name, **scores})

    review(100, 0.2)
    page.goto("/#/jobs")
    for name in attempts:
        page.get_by_label(f"Compare {name}").press("Space")
    press(page, "Compare 7 jobs")
    cells = page.locator("tr", has_text="Realism").locator("td")
    expect(cells).to_have_text([f"{26 - number}.0%" for number in range(7)])
    review(200, 0.5)
    expect(cells).to_have_text([f"{56 - number}.0%" for number in range(7)])
    expect(page.locator("mark")).to_have_text("56.0%")
    lines = page.get_by_role("img", name="Realism").locator("path:not(.dots)")
    assert [line.get_attribute("d").count("L") for line in lines.all()] == [1] * 7
