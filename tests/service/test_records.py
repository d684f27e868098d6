from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from models.errors import Conflict, Expired, NotFound, Unavailable, ZorseError
from models.spec.architecture import PainterSpec
from models.spec.card import Card, Training
from models.spec.requests import EvaluateRequest, TranslateSplitRequest
from models.spec.training import Budget, TrainRequest
from worker.jobs.supervisor import requeue_abandoned
from worker.records.attempts import Attempt
from worker.records.expiry import expire
from worker.records.jobs import Retry
from worker.records.tables import loose, metadata
from worker.store import Store

pytestmark = pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)


def card(steps=1):
    training = Training(request={}, steps=steps, seconds=1, device="cpu")
    return Card(architecture=PainterSpec(), scale="fit", size=256, training=training)


def submit(store, name="m", **fields):
    return store.jobs.submit(TrainRequest(dataset="d", name=name, **fields), {}).id


def claim(store, job_id, lease_s=60):
    return Attempt.claim(store.engine, store.files, job_id, lease_s)


def stored_files(store):
    return [path for path in (store.settings.data_dir / "files").rglob("*") if path.is_file()]


def test_migrations_build_the_schema_and_a_newer_one_is_refused(store):
    with store.engine.begin() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ZorseError, match="newer Zorse"):
        Store(store.settings)


def test_one_of_many_claims_wins(store):
    job_id = submit(store)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: claim(store, job_id), range(8)))
    assert sum(attempt is not None for attempt in claims) == 1


def test_a_stale_attempt_publishes_nothing(store):
    job_id = submit(store)
    stale = claim(store, job_id, lease_s=-1)
    requeue_abandoned(store)
    assert claim(store, job_id).number == 2
    before = store.jobs.get(job_id), store.jobs.news(job_id, 0)

    assert not stale.renew(60)
    stale.announce("progress", {}, 0.5)
    stale.checkpoint("m", 1, card(), b"weights", b"state")
    stale.succeed({}, {"m": (card(), b"weights")}, b"state")
    stale.preview(1, b"jpeg")
    with stale.output() as (key, _):
        pass
    stale.save(b"state", key)
    stale.fail("late")
    stale.requeue("late")
    assert (store.jobs.get(job_id), store.jobs.news(job_id, 0)) == before
    assert stored_files(store) == []


def test_a_canceled_job_keeps_its_checkpoint_but_registers_no_model(store):
    job_id = submit(store)
    attempt = claim(store, job_id)
    store.jobs.cancel(job_id)
    attempt.checkpoint("m", 7, card(), b"weights", b"state")
    attempt.succeed({}, {"m": (card(), b"weights")}, b"state")
    assert store.models.get("m@7").name == "m@7"
    with pytest.raises(NotFound, match="not ready"):
        store.models.get("m")


def test_resuming_at_once_does_not_lose_the_parting_checkpoint(store):
    job_id = submit(store)
    attempt = claim(store, job_id)
    store.jobs.cancel(job_id)
    store.jobs.resume(job_id)
    attempt.checkpoint("m", 7, card(), b"weights", b"state")
    assert store.files.local_path(store.jobs.get(job_id).state_key).read_bytes() == b"state"


def test_a_job_that_keeps_crashing_fails_and_can_resume(store):
    job_id = submit(store)
    for status in ("queued", "queued", "failed"):
        claim(store, job_id).requeue("It crashed.")
        assert store.jobs.get(job_id).status == status
    assert "It crashed." in store.jobs.get(job_id).error
    resumed = store.jobs.resume(job_id)
    assert (resumed.status, resumed.attempt, resumed.error) == ("queued", 4, None)


def test_only_recent_checkpoints_are_kept_and_deleting_frees_everything(store):
    job_id = submit(store)
    attempt = claim(store, job_id)
    for step in [*range(1, 9), 8]:
        attempt.checkpoint("m", step, card(), b"weights", b"state")
    assert [checkpoint.step for checkpoint in store.jobs.checkpoints(job_id)] == [4, 5, 6, 7, 8]
    assert len(stored_files(store)) == 5 + 1
    attempt.fail("enough")
    store.jobs.delete(job_id)
    assert stored_files(store) == []
    store.models.check_free("m")


def finish(store, job_id, steps, name="m"):
    claim(store, job_id).succeed({}, {name: (card(steps), b"weights")}, b"state")


def test_earlier_models_go_only_with_their_own_name(store):
    for name in ("m", "M"):
        job_id = submit(store, name)
        for steps in (1, 2):
            finish(store, job_id, steps, name)
            store.jobs.resume(job_id, Budget(steps=1))
        finish(store, job_id, 3, name)
        store.jobs.delete(job_id)
    store.models.delete("M@1")
    store.models.delete("m")
    assert [m.name for m in store.models.page("", 99).data if not m.shipped] == ["M", "M@2"]
    assert len(stored_files(store)) == 2


def test_more_budget_takes_back_a_deleted_name_but_never_anothers(store):
    job_id = submit(store)
    finish(store, job_id, 1)
    store.models.delete("m")
    rival = submit(store)
    with pytest.raises(Conflict, match="reserved"):
        store.jobs.resume(job_id, Budget(steps=1))
    assert store.jobs.get(job_id).status == "succeeded"
    store.jobs.delete(store.jobs.cancel(rival).id)
    store.jobs.resume(job_id, Budget(steps=1))
    finish(store, job_id, 2)
    assert store.models.get("m").training.steps == 2


def test_a_job_reserves_all_of_its_names_or_none(store):
    submit(store, "m-reverse")
    with pytest.raises(Conflict, match="m-reverse"):
        submit(store, "m", method="cyclegan")
    store.models.check_free("m")
    assert len(store.jobs.page("", 10).data) == 1


def evaluate(store, model):
    request = EvaluateRequest(kind="evaluate", model=model.name, dataset="d")
    return store.jobs.submit(request, {"model": model.key}).id


def steps_kept(store, job_id):
    return [checkpoint.step for checkpoint in store.jobs.checkpoints(job_id)]


def test_saving_the_same_step_again_does_not_excuse_crashes(store):
    job_id = submit(store)
    for _ in range(3):
        attempt = claim(store, job_id)
        attempt.checkpoint("m", 5, card(), b"weights", b"state")
        attempt.requeue("It crashed.")
    assert store.jobs.get(job_id).status == "failed"


def test_a_checkpoint_that_a_job_reads_outlasts_newer_ones_and_expiry(store):
    attempt = claim(store, job_id := submit(store))
    attempt.checkpoint("m", 1, card(), b"first", b"state")
    reader = evaluate(store, first := store.models.get("m@1"))
    for step in (1, *range(2, 9)):
        attempt.checkpoint("m", step, card(), b"weights", b"state")
    attempt.fail("enough")
    expire(store.engine, keep_days=-1)
    assert steps_kept(store, job_id) == [1, 8]
    assert store.files.local_path(first.key).read_bytes() == b"first"
    with pytest.raises(Conflict, match=reader):
        store.jobs.delete(job_id)


def test_of_a_deletion_and_a_submission_one_is_refused(store):
    for number in range(20):
        finish(store, submit(store, name := f"m{number}"), 1, name)
        with ThreadPoolExecutor() as pool:
            submission = pool.submit(evaluate, store, store.models.get(name))
            deletion = pool.submit(store.models.delete, name)
        errors = type(submission.exception()), type(deletion.exception())
        assert errors in ((NotFound, type(None)), (type(None), Conflict))


def test_expiry_keeps_models_and_what_resuming_needs(store):
    ids = {name: submit(store, name) for name in ("done", "stopped", "running")}
    attempts = {name: claim(store, job_id) for name, job_id in ids.items()}
    for name, attempt in attempts.items():
        for step in (1, 2):
            attempt.checkpoint(name, step, card(), b"weights", b"state")
    attempts["done"].succeed({}, {"done": (card(), b"model")}, b"state")
    store.jobs.cancel(ids["stopped"])
    request = TranslateSplitRequest(kind="translate", dataset="d")
    translation = store.jobs.cancel(store.jobs.submit(request, {}).id).id

    expire(store.engine, keep_days=1)
    assert [steps_kept(store, job_id) for job_id in ids.values()] == [[1, 2]] * 3
    expire(store.engine, keep_days=-1)
    store.loose.sweep()
    assert [steps_kept(store, job_id) for job_id in ids.values()] == [[], [2], [1, 2]]
    assert len(stored_files(store)) == 3 + 3 + 1  # checkpoints, states and the model
    assert store.files.local_path(store.models.get("done").key).read_bytes() == b"model"
    with pytest.raises(Expired):
        store.jobs.resume(translation)
    assert store.jobs.get(translation).status == "canceled"


def test_only_files_known_to_be_loose_are_ever_swept(store):
    store.files.write("models/of-another-database", b"weights")
    crashed = store.loose.temporary_key()
    store.files.write(crashed.__enter__(), b"upload")
    store.loose.sweep()
    assert len(stored_files(store)) == 2
    with store.engine.begin() as connection:  # Its time passes.
        connection.execute(update(loose).values(due_at=1))
    store.loose.sweep()
    assert [path.name for path in stored_files(store)] == ["of-another-database"]


def test_the_queue_of_jobs_is_bounded_but_a_retry_is_still_answered(store):
    jobs = Store(store.settings.model_copy(update={"max_queued_jobs": 1})).jobs
    request, retry = TrainRequest(dataset="d", name="m"), Retry("key", "request")
    job = jobs.submit(request, {}, retry)
    assert jobs.submit(request, {}, retry) == job
    with pytest.raises(Unavailable, match="ZORSE_MAX_QUEUED_JOBS"):
        jobs.submit(TrainRequest(dataset="d", name="other"), {})


def test_odd_text_and_numbers_are_stored_and_sorted_alike(store):
    for name in ("b", "B", "a-", "a.", "A_"):
        claim(store, job_id := submit(store, name)).succeed(
            {"psnr": float("inf")}, {name: (card(), b"weights")}
        )
    assert store.jobs.get(job_id).result["metrics"] == {"psnr": None}
    assert [model.name for model in store.models.page("A_", 3).data] == ["B", "a-", "a."]
    for name in ("a\0", "\ud800", "b@9999999999"):
        with pytest.raises(NotFound):
            store.models.get(name)
