"""How well labels carry over to a domain that has none."""

from functools import partial

from benchmarks.methods.jobs import Row, Scores, trained

TASKS = {
    "mnist-usps": ("mnist-usps", "AtoB"),
    "usps-mnist": ("mnist-usps", "BtoA"),
    "mnist-mnistm": ("mnist-mnistm", "AtoB"),
    "camvid": ("camvid", "AtoB"),
}
NETWORKS = ("source_only", "pixel_only", "pixel_feature", "adapted")


def adapt(task: str, flags: str, name: str, seed: int) -> Scores:
    dataset, direction = TASKS[task]
    metrics = trained(name, dataset, f"{flags} --direction={direction}", seed)
    score = "mean_iou" if task == "camvid" else "accuracy"
    scores = {network: metrics[network][score] for network in NETWORKS if network in metrics}
    return scores | {key: metrics[key] for key in ("label_survival", "steps") if key in metrics}


ROWS: dict[str, Row] = {
    f"cycada-{task}": partial(adapt, task, "--method=cycada --minutes=15") for task in TASKS
} | {
    f"{row}-{task}": partial(adapt, task, flags)
    for row, flags in {
        "no-pseudo-labels": "--method=cycada --variant=no-pseudo-labels --minutes=2",
        **{m: f"--method={m} --minutes=1.5" for m in ("cogan", "bigan", "tbigan", "cycle-tbigan")},
    }.items()
    for task in ("mnist-usps", "usps-mnist")
}
