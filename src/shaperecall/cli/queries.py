"""The commands that run a model over pictures."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from shaperecall.cli import options as opt


def recognize(
    model: opt.Model,
    pictures: opt.Pictures,
    format: opt.Format = None,
    results: opt.Results = None,
    overlay: opt.Overlay = None,
    report: opt.Report = None,
    polarity: opt.Polarity = "auto",
    region: opt.Region = None,
    mirror: opt.Mirror = None,
    angle_range: opt.AngleRange = None,
    scale_range: opt.ScaleRange = None,
    min_score: opt.MinScore = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Name the one shape in each picture, or say it is unknown."""
    _run("recognize", **locals())


def repair(
    model: opt.Model,
    pictures: opt.Pictures,
    overlay: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where the shapes go.")] = Path("repaired"),
    format: opt.Format = None,
    results: opt.RepairResults = None,
    report: opt.Report = None,
    polarity: opt.Polarity = "auto",
    mirror: opt.Mirror = None,
    angle_range: opt.AngleRange = None,
    scale_range: opt.ScaleRange = None,
    min_score: opt.MinScore = None,
    tolerance: opt.Tolerance = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Give the shape in each picture back whole, black on white."""
    _run("repair", **locals())


def find(
    model: opt.Model,
    pictures: opt.Pictures,
    format: opt.Format = None,
    results: opt.Results = None,
    overlay: opt.Overlay = None,
    report: opt.Report = None,
    polarity: opt.Polarity = "auto",
    region: opt.Region = None,
    mirror: opt.Mirror = None,
    angle_range: opt.AngleRange = None,
    scale_range: opt.ScaleRange = None,
    min_score: opt.MinScore = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Find every taught shape in photographs or drawings."""
    _run("find", **locals())


def inspect(
    model: opt.Model,
    pictures: opt.Pictures,
    expect: Annotated[int | None, Option(min=1, metavar="N", help="Fail any picture without just N parts.")] = None,
    tolerance: opt.Tolerance = None,
    format: opt.Format = None,
    results: opt.Results = None,
    overlay: opt.Overlay = None,
    report: opt.Report = None,
    polarity: opt.Polarity = "auto",
    region: opt.Region = None,
    mirror: opt.Mirror = None,
    angle_range: opt.AngleRange = None,
    scale_range: opt.ScaleRange = None,
    min_score: opt.MinScore = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Pass or fail every part, by its missing and extra material.

    Exits with 0 if all passed, 1 if a part failed or a picture had none, and 2 on any error.
    """
    _run("inspect", **locals())


def _run(task: Any, model: Path, **options: Any) -> None:
    from shaperecall.cli.session import run_batch
    from shaperecall.loading import load

    names = "mirror", "angle_range", "scale_range", "min_score", "tolerance"
    settings = opt.given(**{name: options.pop(name, None) for name in names})
    run_batch(task, load(model).set_params(**settings), **options)
