import uuid

from tests.servers import ENDLESS, Deployment, until


def test_each_gpu_trains_one_job_however_many_workers_see_it(tmp_path):
    """The names match no real device, so the jobs themselves run on the CPU."""
    gpus = [f"GPU-{uuid.uuid4()}" for _ in range(2)]
    zorse = Deployment(tmp_path, "celery")
    zorse.env["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    zorse.parts["rival"] = ["worker", "--queue", "jobs"]
    with zorse:
        zorse.add_dataset("discs")
        ids = [zorse.submit(name, ENDLESS).json()["id"] for name in "abc"]

        def taken():
            trainers = (
                t for n in ("worker", "rival") for t in zorse.children("worker.jobs.train", n)
            )
            return {t.cmdline()[5]: t.environ()["CUDA_VISIBLE_DEVICES"] for t in trainers}

        for job_id in ids[:2]:
            zorse.wait_for(job_id, "progress")
        before = taken()
        assert (set(before), set(before.values())) == (set(ids[:2]), set(gpus))
        zorse.client.post(f"/jobs/{ids[0]}/cancel")
        until(lambda: zorse.job(ids[2])["status"] == "running")
        assert until(lambda: taken().get(ids[2])) == before[ids[0]]
