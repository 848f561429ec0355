"""The commands that run a model over pictures."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from shaperecall.cli import options as opt

_SEARCHING = {
    "results": opt.Results,
    "counts": opt.Counts,
    "overlay": opt.Overlay,
    "region": opt.Region,
    "region_unit": opt.RegionUnit,
}
_SHARED = {
    "format": opt.Format,
    "report": opt.Report,
    "pages": opt.Pages,
    "dpi": opt.Dpi,
    **opt.MATCHING,
    "jobs": opt.Jobs,
    "scheduler": opt.Scheduler,
}


@opt.taking(**_SEARCHING, **_SHARED, **opt.REFUSING)
def recognize(model: opt.Model, pictures: opt.Pictures, polarity: opt.Polarity = "auto", **options: Any) -> None:
    """Name the one shape in each picture, or say it is unknown."""
    _run("recognize", model, pictures, polarity=polarity, **options)


@opt.taking(**_SEARCHING, **_SHARED)
def find(
    model: opt.Model,
    pictures: opt.Pictures,
    near_misses: Annotated[
        bool, Option("--near-misses", help="Also list what fell just short, as `near`. These never count.")
    ] = False,
    polarity: opt.Polarity = "auto",
    **options: Any,
) -> None:
    """Find and count every taught shape in pictures and PDFs."""
    _run("find", model, pictures, near_misses=near_misses, polarity=polarity, **options)


@opt.taking(results=opt.RepairResults, **_SHARED, **opt.TOLERANCE)
def repair(
    model: opt.Model,
    pictures: opt.Pictures,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where the shapes go.")] = Path("repaired"),
    polarity: opt.Polarity = "auto",
    **options: Any,
) -> None:
    """Give the shape in each picture back whole, black on white."""
    _run("repair", model, pictures, overlay=output, polarity=polarity, **options)


@opt.taking(**_SEARCHING, **_SHARED, **opt.INSPECTING)
def inspect(
    model: opt.Model,
    pictures: opt.Pictures,
    expect: opt.Expect = None,
    spread: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each dimension's mean, spread and limits over the batch.")
    ] = None,
    polarity: opt.Polarity = "auto",
    **options: Any,
) -> None:
    """Pass or fail each picture, and measure its parts.

    A picture fails for a defect, a wrong size, a dimension past its limit, a part not wholly seen, a foreign object,
    or having no part. Exits with 0 if all passed, 1 if any failed, and 2 on any error.
    """
    _run("inspect", model, pictures, expect=expect, spread=spread, polarity=polarity, **options)


def _run(task: Any, model: Path, pictures: list[str], region_unit: str | None = None, **options: Any) -> None:
    from shaperecall.cli.session import run_batch
    from shaperecall.loading import load

    loaded = load(model).set_params(**opt.pop_settings(options))
    run_batch(task, loaded, pictures, unit=region_unit or "px", **options)
