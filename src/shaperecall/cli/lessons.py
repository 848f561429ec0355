"""The commands that make and change a model."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from shaperecall.cli import options as opt
from shaperecall.cli.terminal import busy, say
from shaperecall.errors import ShapeRecallError
from shaperecall.text import counted, printable

if TYPE_CHECKING:
    from shaperecall.batch import Labelled
    from shaperecall.memory import ShapeMemory
    from shaperecall.teaching import Learned

Crop = Annotated[
    tuple[float, float, float, float] | None,
    Option(metavar="X0 Y0 X1 Y1", help="A rough box around one copy, from the top left of the picture or page."),
]
CropUnit = Annotated[Literal["px", "pt", "mm", "in"], Option(help="The unit of --crop. All but px are for a PDF.")]

_LINES_SHOWN = 20
_KINDS = {"silhouette": "a two-tone shape", "part": "a shaded part", "patch": "a piece of a photograph"}
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*"
_LIMIT = re.compile(rf"\s*(\w+)\s*=\s*(?:(?:{_NUMBER})?(:)(?:{_NUMBER})?|(?:±|\+/?-){_NUMBER}|none)")


@opt.taking(**opt.MATCHING, **opt.INSPECTING, **opt.VARYING)
def learn(
    pictures: Annotated[
        list[str] | None, Argument(metavar="PICTURES", help="Pictures, PDFs, DXF or SVG files, folders or patterns.")
    ] = None,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file.", show_default=False)],
    add: Annotated[bool, Option("--add", help="Add to the model, if it exists.")] = False,
    replace: Annotated[bool, Option("--replace", help="Replace the model, if it exists.")] = False,
    method: opt.Method = None,
    label: Annotated[str | None, Option(metavar="NAME", help="One label for all the pictures.")] = None,
    crop: Crop = None,
    crop_unit: CropUnit = "px",
    pages: opt.Pages = None,
    dpi: opt.Dpi = None,
    ignore: Annotated[Path | None, Option(metavar="MASK", help="A picture, white where anything may be.")] = None,
    picture: Annotated[Path | None, Option(metavar="FILE.png", help="Draw what was learned.")] = None,
    units: Annotated[str | None, Option(metavar="mm|in|...", help="A CAD file's units, in place of its own.")] = None,
    layer: Annotated[list[str] | None, Option(metavar="NAME", help="Take only these layers of a DXF file.")] = None,
    drawing: Annotated[
        Literal["auto", "part", "symbol"], Option(help="Whether a CAD file's outlines are filled, or are the shape.")
    ] = "auto",
    good: Annotated[list[str] | None, Option(metavar="FOLDER", help="Good parts, which show what may vary.")] = None,
    limit: Annotated[
        list[str] | None, Option(metavar="NAME=LIMITS", help="Such as length=79.9:80.1, width=+-0.05, area=:900.")
    ] = None,
    grip: Annotated[
        tuple[float, float] | None, Option(metavar="X Y", help="A point to report, from the part's left and bottom.")
    ] = None,
    polarity: opt.Polarity = "auto",
    **options: Any,
) -> None:
    """Teach shapes, check what was learned, and save a model.

    A picture is labelled with its file's name. In a folder with subfolders, each subfolder is a label. With --add,
    teach a copy that was missed, or give no pictures and change only good parts, limits or settings.
    """
    from shaperecall import ShapeMemory, teaching
    from shaperecall.batch import labelled
    from shaperecall.batch.outputs import claim

    if add and replace:
        raise ShapeRecallError("give --add or --replace, not both")
    if not pictures and (crop or not (add and output.exists())):
        raise ShapeRecallError(
            "expected pictures to teach; only --add on an existing model, without --crop, needs none"
        )
    if picture:
        claim(picture, "picture")
    existing: Any = "add" if add else "replace" if replace else "refuse"
    said: list[str] = []
    with busy("Learning"), teaching.editing(output, method=method, existing=existing) as model:
        model.set_params(**opt.pop_settings(options))
        lesson = None
        if pictures:
            dpi = teaching.dpi_of(model) if dpi is None else dpi
            cad = {"units": units, "layers": layer, "kind": drawing}
            lesson = labelled(
                pictures, label=label, box=crop, unit=crop_unit, ignore=ignore, pages=pages, dpi=dpi, cad=cad
            )
            advise(model, lesson, polarity)
            teaching.teach(model, lesson, polarity=polarity)
            said += _described(teaching.check(model, lesson)) if isinstance(model, ShapeMemory) else []
        if good or limit or grip:
            said += _teach_inspection(_rigid(model, "inspects no parts"), label, lesson, good, limit, grip)
    if picture:
        _draw(model, lesson, picture)
    taught = "Changed the model"
    if lesson:
        taught = f"Learned {counted(len(set(lesson.labels)), 'label')} from {counted(len(lesson.labels), 'picture')}"
    print(f"{taught}. {printable(output)} holds {counted(len(model.classes_), 'label')}.")
    for line in said:
        print(f"  {printable(line)}")


def exclude(
    model: opt.Model,
    pictures: opt.Pictures,
    crop: Crop = None,
    crop_unit: CropUnit = "px",
    pages: opt.Pages = None,
    dpi: opt.Dpi = None,
) -> None:
    """Teach that a false hit is none of the model's shapes.

    Its like is then turned down on every sheet. For --crop, give the hit's x0, y0, x1 and y1.
    """
    from shaperecall import teaching
    from shaperecall.batch import labelled

    with busy("Learning"), teaching.editing(model, existing="require") as memory:
        _rigid(memory, "keeps no exclusions")
        dpi = teaching.dpi_of(memory) if dpi is None else dpi
        lesson = labelled(pictures, label="", box=crop, unit=crop_unit, pages=pages, dpi=dpi)
        counts = teaching.exclude(memory, lesson)
    changes = [f"{label} from {before} to {after}" for label, (before, after) in counts.items() if before != after]
    effect = f"The count there goes: {', '.join(changes)}." if changes else "No count there changes."
    print(printable(f"{model} holds {counted(len(memory.exclusions_), 'exclusion')}. {effect}"))


def forget(model: opt.Model, label: Annotated[str, Argument(metavar="LABEL", show_default=False)]) -> None:
    """Drop a label from a model, with all its pictures."""
    from shaperecall import teaching

    with teaching.editing(model, existing="require") as memory:
        _rigid(memory, "cannot forget").forget(_taught(memory, label))
        if not len(memory.classes_):
            raise ShapeRecallError(f"{model}: {label} is its only label; to start again, give `learn` --replace")
    print(f"{printable(model)} holds {counted(len(memory.classes_), 'label')}.")


def advise(model: Any, lesson: "Labelled", polarity: Any) -> None:
    """Say so if the elastic method would suit the pictures better."""
    from shaperecall import ShapeMemory
    from shaperecall.teaching import members_differ

    if isinstance(model, ShapeMemory) and members_differ(lesson, polarity=polarity):
        say("note: pictures with the same label plainly differ. The elastic method suits them: add --method elastic.")


def _rigid(model: Any, lack: str) -> "ShapeMemory":
    from shaperecall import ShapeMemory

    if not isinstance(model, ShapeMemory):
        raise ShapeRecallError(f"{type(model).__name__} {lack}; that needs the rigid method")
    return model


def _taught(memory: "ShapeMemory", label: str) -> Any:
    """The label that was typed. One from Python may be a number."""
    import unicodedata

    labels = {str(each): each for each in memory.classes_.tolist()}
    return labels.get(label, labels.get(unicodedata.normalize("NFC", label), label))


def _described(checked: list["Learned"]) -> list[str]:
    """A line for each picture, up to a screenful. Labels that cannot be told apart are all named, on stderr."""
    for one, other in sorted({tuple(sorted((each.example.label, twin))) for each in checked for twin in each.twins}):
        say(f"note: {one} and {other} cannot be told apart, so a copy may get either name.")
    lines = []
    for each in checked[:_LINES_SHOWN]:
        example, (width, height) = each.example, each.size
        line = f"{example.label}: {_KINDS[example.kind]} of {width:.0f} x {height:.0f} px"
        if example.pixel_size:
            line += f" ({width * example.pixel_size:.1f} x {height * example.pixel_size:.1f} mm)"
        line += {0: ", round", 1: ""}.get(example.symmetry, f", with {example.symmetry}-fold symmetry")
        lines.append(line if each.copies is None else f"{line}; {each.copies:,} found on {each.source}")
    return lines + [f"and {len(checked) - len(lines):,} more"] * (len(checked) > len(lines))


def _teach_inspection(
    memory: "ShapeMemory",
    label: str | None,
    lesson: "Labelled | None",
    good: list[str] | None,
    limits: list[str] | None,
    grip: tuple[float, float] | None,
) -> list[str]:
    from shaperecall.batch import labelled

    said = []
    if limits or grip:
        labels = {_taught(memory, label)} if label else set(lesson.labels if lesson else memory.classes_.tolist())
        if len(labels) > 1:
            raise ShapeRecallError("--limit and --grip are for one part; name it with --label")
        (part,) = labels
        if grip:
            memory.set_grip(part, grip, frame="part")
        if limits:
            memory.set_limits(part, dict(map(_limit, limits)))
            said += [
                f"{part}: {name} from {low:.3f} to {high:.3f}"
                for name, (low, high) in memory.limits_.get(part, {}).items()
            ]
    if good:
        pictures = labelled(good, label="", dpi=memory.dpi_).images
        memory.learn_variation(pictures, label=_taught(memory, label) if label else None)
        for index, variation in memory.variations_.items():
            said.append(f"{memory.examples_[index].label}: may vary as {counted(variation.count, 'good part')} do")
    return said


def _limit(text: str) -> tuple[str, Any]:
    if not (found := _LIMIT.fullmatch(text)):
        raise ShapeRecallError(f"expected a limit like length=79.9:80.1, width=+-0.05 or area=none, but got {text!r}")
    name, low, colon, high, about = found.groups()
    return name, (float(low or "-inf"), float(high or "inf")) if colon else float(about) if about else None


def _draw(model: Any, lesson: "Labelled | None", path: Path) -> None:
    from shaperecall.batch.outputs import save_picture
    from shaperecall.report import contents

    count = len(model.examples_)
    save_picture(contents.picture(model, examples=range(count - len(lesson.labels), count) if lesson else None), path)
