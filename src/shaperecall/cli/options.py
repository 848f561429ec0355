"""Arguments and options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from typer import Argument, Option

Command: TypeAlias = Callable[..., None]

Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `learn` wrote.", show_default=False)]
Pictures = Annotated[
    list[str], Argument(metavar="PICTURES", help="Files, PDFs, folders or glob patterns.", show_default=False)
]

Method = Annotated[
    Literal["rigid", "elastic", "arcs", "creep"] | None,
    Option(help="rigid (the default): shapes that are the same each time. elastic: shapes that vary, as handwriting."),
]
Polarity = Annotated[Literal["auto", "dark", "light"], Option(help="Whether shapes are darker or lighter than ground.")]
Region = Annotated[
    tuple[float, float, float, float] | None, Option(metavar="X0 Y0 X1 Y1", help="Look only in this box.")
]
RegionUnit = Annotated[
    Literal["px", "pt", "mm", "in"] | None, Option(help="The unit of --region. All but px, the default, are for a PDF.")
]
Expect = Annotated[int | None, Option(min=1, metavar="N", help="Fail any picture without just N parts.")]
Pages = Annotated[str | None, Option(metavar="1,3-5,9-", help="Only these pages of each file.")]
Dpi = Annotated[
    float | None, Option(metavar="N", help="The resolution of PDF pages. By default, what suits the symbols and sheet.")
]

Format = Annotated[
    Literal["table", "jsonl", "json", "csv"] | None,
    Option(help="By default table, or what the results file's name says."),
]
_RESULTS = "Write the results to this file. If the run is stopped, the same command resumes it."
Results = Annotated[Path | None, Option("--output", "-o", "--results", metavar="FILE", help=_RESULTS)]
RepairResults = Annotated[Path | None, Option("--results", metavar="FILE", help=_RESULTS)]
Overlay = Annotated[
    Path | None, Option(metavar="DIR", help="Draw what was seen on a copy of each picture or PDF, in this folder.")
]
Counts = Annotated[Path | None, Option(metavar="FILE.csv", help="Write a table of counts, sheet by label.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page to browse the results in.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, metavar="N", help="Pictures at once. By default, one a core.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]


def _switch(flags: str, help: str) -> Any:
    return Annotated[bool | None, Option(flags, help=help, show_default=False)]


def _number(metavar: str, help: str) -> Any:
    return Annotated[float | None, Option(metavar=metavar, help=help)]


def _range(help: str) -> Any:
    return Annotated[tuple[float, float] | None, Option(metavar="FROM TO", help=help)]


# The estimators' settings, under their names in Python.
MATCHING = {
    "mirror": _switch("--mirror/--no-mirror", "Accept mirror images too."),
    "angle_range": _range("Degrees, counter-clockwise."),
    "scale_range": _range("Size, relative to the taught one."),
    "min_score": _number("SCORE", "Accept nothing under this score, from 0 to 1."),
    "max_stretch": _number("SHARE", "A copy may be this much longer one way; 0.1 is 10%."),
    "perspective": _switch("--perspective/--no-perspective", "Fit a homography, for flat things seen at a slant."),
    "calibration": Annotated[Path | None, Option(metavar="FILE", help="From `calibrate`, for millimetres.")],
}
TOLERANCE = {"tolerance": _number("PIXELS", "How far an edge may stray without a defect.")}
INSPECTING = {
    **TOLERANCE,
    "min_defect_area": _number("AREA", "Let smaller defects be: in pixels, or mm² with a calibration."),
    "allow_foreign": _switch("--allow-foreign/--no-allow-foreign", "Let objects be that no taught part explains."),
}
REFUSING = {"max_distance": _number("DISTANCE", "Elastic method: name no picture further from the examples.")}
VARYING = {"rotation": _switch("--rotation", "Elastic method: accept any angle."), **REFUSING}
_SETTINGS = MATCHING | INSPECTING | VARYING


def taking(**more: Any) -> Callable[[Command], Command]:
    """Give a command more options, which are None unless given. Typer reads them from the signature."""

    def extend(command: Command) -> Command:
        own = [each for each in signature(command).parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
        added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in more.items()]
        command.__signature__ = signature(command).replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in own + added}
        return command

    return extend


def pop_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Take the estimator's settings out of a command's options, and return those that the user gave."""
    settings = {name: value for name in _SETTINGS if (value := options.pop(name, None)) is not None}
    if "calibration" in settings:
        from shaperecall import Calibration

        settings["calibration"] = Calibration.load(settings["calibration"])
    return settings
