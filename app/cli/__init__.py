"""The command line. Commands import what they need when they run, so that --help is quick."""

import sys

import typer
from pydantic import ValidationError

from app.cli import (
    datasets,
    evaluate,
    generate,
    jobs,
    methods,
    models,
    predict,
    servers,
    train,
    translate,
)
from app.cli.console import console
from models.errors import ZorseError
from models.spec.base import explain

cli = typer.Typer(
    help="Train and serve image-to-image translation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    servers.serve, servers.worker, translate.translate, predict.predict, generate.generate,
    train.train, train.resume, evaluate.evaluate, methods.methods, servers.health,
):  # fmt: skip
    cli.command()(command)
cli.command("import")(models.import_model)
cli.command("export")(models.export_model)
cli.add_typer(datasets.group, name="dataset")
cli.add_typer(models.group, name="model")
cli.add_typer(jobs.group, name="job")


def main() -> None:
    try:
        cli()
    except ValidationError as error:
        prefix = "In the ZORSE_* settings, " if error.title == "Settings" else ""
        console.print(f"Error: {prefix}{explain(error.errors())}")
    except (ZorseError, OSError) as error:
        console.print(f"Error: {error}")
    sys.exit(1)
