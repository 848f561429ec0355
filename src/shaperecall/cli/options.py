"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `learn` wrote.", show_default=False)]
Pictures = Annotated[
    list[str], Argument(metavar="PICTURES", help="Files, folders or glob patterns.", show_default=False)
]

Method = Annotated[
    Literal["rigid", "elastic", "arcs", "creep"] | None,
    Option(help="rigid (the default): shapes that are the same each time. elastic: shapes that vary, as handwriting."),
]
Polarity = Annotated[Literal["auto", "dark", "light"], Option(help="Whether shapes are darker or lighter than ground.")]
Region = Annotated[tuple[int, int, int, int] | None, Option(metavar="X0 Y0 X1 Y1", help="Look only in this box.")]

Mirror = Annotated[bool | None, Option("--mirror/--no-mirror", help="Accept mirror images too.", show_default=False)]
Rotation = Annotated[bool | None, Option("--rotation", help="Elastic method: accept any angle.", show_default=False)]
AngleRange = Annotated[tuple[float, float] | None, Option(metavar="FROM TO", help="Degrees, counter-clockwise.")]
ScaleRange = Annotated[tuple[float, float] | None, Option(metavar="FROM TO", help="Size, relative to the taught one.")]
MinScore = Annotated[float | None, Option(metavar="SCORE", help="Accept nothing under this score, from 0 to 1.")]
Tolerance = Annotated[float | None, Option(metavar="PIXELS", help="How far an edge may stray without a defect.")]

Format = Annotated[
    Literal["table", "jsonl", "json", "csv"] | None,
    Option(help="By default table, or what the results file's name says."),
]
_RESULTS = "Write the results to this file. If the run is stopped, the same command resumes it."
Results = Annotated[Path | None, Option("--output", "-o", "--results", metavar="FILE", help=_RESULTS)]
RepairResults = Annotated[Path | None, Option("--results", metavar="FILE", help=_RESULTS)]
Overlay = Annotated[Path | None, Option(metavar="DIR", help="Draw what was seen over each picture, in this folder.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page to browse the results in.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Threads. By default, one a core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}
