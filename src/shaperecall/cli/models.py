"""The commands that show, open and test models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from shaperecall.cli import options as opt
from shaperecall.cli.lessons import advise
from shaperecall.cli.terminal import busy, show_summary
from shaperecall.errors import ShapeRecallError
from shaperecall.text import printable

_ROWS_SHOWN = 20


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.png", help="The picture.")] = Path("demo.png"),
    seed: Annotated[int, Option(min=0, help="Another seed gives other poses and damage.")] = 0,
) -> None:
    """See it work on damaged sample parts, with no download."""
    from shaperecall import demonstration
    from shaperecall.batch.outputs import claim, save_picture

    claim(output, "picture")
    with busy("Teaching and recognising"):
        shown = demonstration.run(seed=seed)
    save_picture(shown.picture(), output)
    show_summary(shown.summary())
    print(f"\nWrote {printable(output)}. Next, teach it your own shapes: shaperecall learn FOLDER -o parts.shapes")


def open_workbench(
    paths: Annotated[
        list[str] | None, Argument(metavar="MODEL|PICTURES", help="A model, new or not; then pictures and PDFs.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="By default, any that is free.")] = 0,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Open the page, or only print its address.")] = True,
) -> None:
    """Teach, review and inspect with the mouse, in a browser.

    The first argument is the model if its name ends in .shapes, or it is a model file.
    """
    from shaperecall.batch.outputs import is_kind
    from shaperecall.workbench import serve

    pictures = list(paths or ())
    is_model = pictures and (pictures[0].lower().endswith(".shapes") or is_kind(Path(pictures[0]), "model"))
    serve(Path(pictures.pop(0)) if is_model else None, pictures, port=port, browser=browser)


def show(
    model: opt.Model,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.png", help="The picture. By default, MODEL.png here.")
    ] = None,
) -> None:
    """Show what a model has learned, as a table and a picture."""
    from shaperecall.batch.outputs import save_picture
    from shaperecall.loading import load
    from shaperecall.report import contents

    loaded = load(model)
    output = output or Path(f"{model.name}.png")
    save_picture(contents.picture(loaded), output)
    show_summary(contents.summary(loaded))
    print(f"\nWrote {printable(output)}.")


@opt.taking(**opt.MATCHING, **opt.INSPECTING, **opt.VARYING)
def evaluate(
    taught: Annotated[str, Argument(metavar="TAUGHT", help="A model, or a folder as for `learn`.", show_default=False)],
    test: Annotated[str | None, Argument(metavar="[TEST]", help="A labelled folder to test on.")] = None,
    good: Annotated[list[str] | None, Option(metavar="FOLDER", help="Pictures that inspection should pass.")] = None,
    bad: Annotated[list[str] | None, Option(metavar="FOLDER", help="Pictures that inspection should fail.")] = None,
    expect: opt.Expect = None,
    region: opt.Region = None,
    method: opt.Method = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="For cross-validation.")] = 5,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the folds, poses and damage.")] = 0,
    report: opt.Report = None,
    polarity: opt.Polarity = "auto",
    jobs: opt.Jobs = None,
    **options: Any,
) -> None:
    """Measure how well it will work on your shapes.

    With --good and --bad: bad parts that inspection passes, and good ones that it fails. With TEST: accuracy on those
    pictures. Given a folder with several pictures a label: cross-validated accuracy. Given only a model, or one picture
    a label: recognition under synthetic damage, and which shapes are confused.
    """
    from shaperecall.batch import labelled
    from shaperecall.batch.outputs import claim
    from shaperecall.evaluate import assess, verdicts
    from shaperecall.report.summaries import of_evaluation
    from shaperecall.teaching import estimator, load_as, teach

    if (good or bad) and test:
        raise ShapeRecallError("give a labelled TEST folder, or --good and --bad, but not both")
    if (expect or region) and not (good or bad):
        raise ShapeRecallError("--expect and --region are for inspection, and need --good or --bad")
    if report:
        claim(report, "report")
    if Path(taught).is_file():
        model, lesson = load_as(taught, method), None
    else:
        model, lesson = estimator(method or "rigid"), labelled(taught)
        advise(model, lesson, polarity)
    model.set_params(**opt.pop_settings(options))
    result: Any
    with busy("Testing"):
        if good or bad:
            model = model if lesson is None else teach(model, lesson, polarity=polarity)
            shared = {"expect": expect, "region": region, "polarity": polarity, "jobs": jobs}
            result = verdicts(model, good or (), bad or (), previews=bool(report), **shared)
        else:
            exam = None if test is None else labelled(test)
            result = assess(model, lesson, exam, polarity=polarity, folds=folds, seed=seed, jobs=jobs)
    if report:  # before anything is printed, as a closed pipe ends the command
        from shaperecall.report.page import evaluation_report

        evaluation_report(result, report)
    show_summary(of_evaluation(result), most_rows=_ROWS_SHOWN)
