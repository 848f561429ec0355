"""What the user takes away: the model, tables, marked-up PDFs, and the command that gives the same in a batch."""

import io
import os
import shlex
import subprocess
import tempfile
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from shaperecall.batch.answers import Answer
from shaperecall.batch.files import picture_files
from shaperecall.batch.question import Question
from shaperecall.batch.tables import writer
from shaperecall.batch.totals import Counts
from shaperecall.errors import ShapeRecallError
from shaperecall.overlays.pdf import marked_up
from shaperecall.workbench.bench import Bench
from shaperecall.workbench.review import as_answer
from shaperecall.workbench.searches import Task
from shaperecall.workbench.sheets import File, Sheet, Sheets

MODEL_NAME = "model.shapes"


def model(bench: Bench) -> bytes:
    """The model's file."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        bench.work.taught.memory.save(path := Path(folder, MODEL_NAME))
        return path.read_bytes()


def counts(bench: Bench) -> bytes:
    """CSV of the counts, sheet by label."""
    answers, text = [_answer(bench, "find", sheet) for sheet in bench.sheets.by_id.values()], io.StringIO(newline="")
    Counts(bench.work.taught.memory.classes_, answers).write_csv(text)
    return text.getvalue().encode(errors="backslashreplace")


def hits(bench: Bench, task: Task) -> bytes:
    """CSV of the hits or parts: a batch's columns, and ``decided`` for what was decided by hand."""
    text = io.StringIO(newline="")
    write = writer("csv", text, columns=(*Question(task, bench.work.taught.memory).columns, "decided"))
    for sheet in bench.sheets.by_id.values():
        write(_answer(bench, task, sheet))
    return text.getvalue().encode(errors="backslashreplace")


def markup(bench: Bench, task: Task, file: File) -> bytes:
    """A PDF with an annotation for each hit that counts, or for each part."""
    answers = [_answer(bench, task, sheet) for sheet in bench.sheets.by_id.values() if sheet.source == file]
    sheets = {answer.page: (answer.dpi, answer.shapes) for answer in answers if answer.dpi is not None}
    return marked_up(file.path, sheets, bench.work.taught.memory)


def command(bench: Bench, task: Task) -> str:
    """The command that puts the same question to the same files, quoted for this system's shell."""
    outputs = {"find": "-o hits.csv --counts counts.csv", "inspect": "-o parts.csv --report report.html"}[task]
    names = [str(bench.work.path or MODEL_NAME), *_sources(bench.sheets)]
    words = ["shaperecall", task, *(f"./{name}" if name.startswith("-") else name for name in names), *outputs.split()]
    if any(sheet.pdf for sheet in bench.sheets.by_id.values()):
        words += ["--overlay", "marked"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _answer(bench: Bench, task: Task, sheet: Sheet) -> Answer:
    found = bench.searches.finding(task, sheet)
    if found is None or not bench.searches.is_fresh(task, sheet):
        raise ShapeRecallError(f"{sheet.page.name} has not been searched with the model as it now stands")
    answer, reviewed = replace(found.answer, file=sheet.page.file), bench.hits(task, sheet)
    if task == "find":
        return as_answer(answer, reviewed)
    return replace(answer, shapes=[hit.row | {"decided": hit.decision and hit.decision.kind} for hit in reviewed])


def _sources(sheets: Sheets) -> list[str]:
    """The files' names, or their folder's where they are all that it holds."""
    names = []
    for folder, group in groupby(sheets.files, lambda file: Path(file.name).parent):
        own = list(group)
        if all(map(sheets.is_dropped, own)):
            whole = folder != Path()
        else:
            there = islice(picture_files(folder.absolute(), quiet=True), len(own) + 1)
            whole = list(there) == [Path(file.path) for file in own]
        names += [str(folder)] if whole and len(own) > 1 else [file.name for file in own]
    return names
