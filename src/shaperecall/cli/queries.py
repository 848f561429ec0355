"""The commands that run a model over pictures."""

from collections.abc import Callable
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from shaperecall.cli import options as opt

_SETTINGS = {
    "mirror": opt.Mirror,
    "angle_range": opt.AngleRange,
    "scale_range": opt.ScaleRange,
    "min_score": opt.MinScore,
}
_SHARED = {
    "format": opt.Format,
    "report": opt.Report,
    "polarity": opt.Polarity,
    **_SETTINGS,
    "jobs": opt.Jobs,
    "scheduler": opt.Scheduler,
}
_SEARCHING = {"results": opt.Results, "overlay": opt.Overlay, "region": opt.Region}


def _command(task: Any, help: str, own: dict[str, Any], **defaults: Any) -> Callable[..., None]:
    """A command with its own options and the shared ones. Typer reads them from the signature."""

    def command(model: Path, **options: Any) -> None:
        from shaperecall.cli.session import run_batch
        from shaperecall.loading import load

        settings = opt.given(**{name: options.pop(name, None) for name in (*_SETTINGS, "tolerance")})
        run_batch(task, load(model).set_params(**settings), **options)

    defaults |= {"model": Parameter.empty, "pictures": Parameter.empty, "polarity": "auto"}
    command.__name__, command.__doc__ = task, help
    command.__annotations__ = {"model": opt.Model, "pictures": opt.Pictures, **own, **_SHARED}
    command.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name), annotation=kind)
            for name, kind in command.__annotations__.items()
        ]
    )
    return command


recognize = _command("recognize", "Name the one shape in each picture, or say it is unknown.", _SEARCHING)
find = _command("find", "Find every taught shape in photographs or drawings.", _SEARCHING)
repair = _command(
    "repair",
    "Give the shape in each picture back whole, black on white.",
    {
        "overlay": Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where the repaired shapes go.")],
        "results": opt.RepairResults,
        "tolerance": opt.Tolerance,
    },
    overlay=Path("repaired"),
)
inspect = _command(
    "inspect",
    "Pass or fail every part, by its missing and extra material.\n\n"
    "Exits with 0 if all passed, 1 if a part failed or a picture had none, and 2 on any error.",
    {
        "expect": Annotated[int | None, Option(min=1, metavar="N", help="Fail any picture without just N parts.")],
        "tolerance": opt.Tolerance,
        **_SEARCHING,
    },
)
