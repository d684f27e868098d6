"""`zorse dataset`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.console import console
from app.cli.library import checked_name, everything
from app.cli.session import open_service
from models.spec.requests import DatasetRequest

if TYPE_CHECKING:
    from worker.records.types import Repeat
    from worker.service import Service

SHOWN = 10  # files of each kind; `zorse dataset show` has more
group = typer.Typer(help="Add, list, show and delete data sets.", no_args_is_help=True)
ClassesOption = Annotated[
    str | None, typer.Option(help="Names for the labels 0, 1, ..., separated by commas.")
]
IgnoreOption = Annotated[
    int | None, typer.Option(help="The masks' value for no class; 255 by default.")
]


def add_and_report(service: Service, name: str, path: Path, request: DatasetRequest) -> None:
    with console.status("Checking the pictures"):
        report = service.add_dataset(name, path, request).report
    for skipped in report.skipped:
        console.print(f"Left out {skipped.file}: {skipped.reason}")
    for title, count, files in (
        ("Blank", report.blank_count, report.blank),
        ("Duplicates", report.duplicate_count, _repeats(report.duplicates)),
        ("Test pictures also in train", report.test_in_train_count, _repeats(report.test_in_train)),
    ):
        if count:
            more = f" and {count - SHOWN:,} more" if count > SHOWN else ""
            console.print(f"{title}: {', '.join(files[:SHOWN])}{more}.")
    counts = ", ".join(f"{count:,} in {folder}" for folder, count in report.counts.items())
    console.print(f"Added data set '{name}': {counts}; {report.skipped_count:,} left out.")
    for domain, bands in report.bands.items():
        sizes = report.sizes[f"train{domain}"]
        span = " to ".join(f"{w}x{h}" for w, h in dict.fromkeys((sizes.smallest, sizes.largest)))
        kind = f"{bands.count} band{'s' * (bands.count > 1)} of {bands.bits} bits"
        console.print(f"{domain} is {report.domains[domain]}: {span} px, {kind}.")
    for folder, found in report.classes.items():
        if len(found) > 1:
            console.print(f"{folder} has {len(found):,} classes.")


def _repeats(repeats: list[Repeat]) -> list[str]:
    return [f"{repeat.file} (as {repeat.same_as})" for repeat in repeats]


@group.command("add")
def add_dataset(
    path: Annotated[Path, typer.Argument(exists=True, help="A folder, zip or tar.")],
    name: Annotated[str, typer.Option()],
    paired: Annotated[bool, typer.Option(help="Same-named files in A and B are pairs.")] = False,
    classes: ClassesOption = None,
    ignore_index: IgnoreOption = None,
) -> None:
    """Check a data set and copy it in."""
    request = DatasetRequest(paired=paired, classes=classes, ignore_index=ignore_index)
    with open_service() as service:
        add_and_report(service, checked_name(name), path, request)


@group.command("list")
def list_datasets() -> None:
    """Print each data set's name and counts."""
    with open_service() as service:
        for dataset in everything(service.store.datasets.page, lambda d: d.name):
            print(dataset.name, *(f"{k}={n}" for k, n in dataset.report.counts.items()), sep="\t")


@group.command("show")
def show_dataset(name: str) -> None:
    """Print a data set's report as JSON."""
    with open_service() as service:
        print(service.store.datasets.get(name).report.model_dump_json(indent=2))


@group.command("delete")
def delete_dataset(name: str) -> None:
    """Delete Zorse's copy of a data set."""
    with open_service() as service:
        service.store.datasets.delete(name)
