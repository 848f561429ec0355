"""The command line. Each command imports what it needs when it runs, so that ``--help`` answers at once."""

import sys
from typing import Annotated

import typer

from shaperecall.cli import camera, lessons, models, queries
from shaperecall.cli.terminal import guarded, prepare

app = typer.Typer(
    help="Teach it a shape from one picture; it names, poses, finds and repairs that shape.",
    epilog="New here? Try: shaperecall demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich's help panels would double the time that help takes
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    models.demo,
    models.open_workbench,
    lessons.learn,
    lessons.exclude,
    lessons.forget,
    camera.calibrate,
    models.show,
    queries.recognize,
    queries.repair,
    queries.find,
    queries.inspect,
    models.evaluate,
):
    app.command(command.__name__.partition("_")[0])(guarded(command))


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("shaperecall", version("shaperecall"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(args: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    prepare()
    # The arguments are passed on as they are: left to itself, Typer expands patterns on Windows.
    app(sys.argv[1:] if args is None else args, prog_name="shaperecall")
