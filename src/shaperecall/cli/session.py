"""Run a batch for the user: results out, progress and a tally on stderr, then the exit status."""

import io
import sys
from collections import Counter
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import Any

import typer

from shaperecall import batch
from shaperecall.batch.answers import Task
from shaperecall.batch.outputs import Kind, claim, is_output
from shaperecall.batch.tables import Format, Write, once_answered, stream_of
from shaperecall.batch.totals import Totals
from shaperecall.cli.terminal import FAILED, TROUBLE, progress, say
from shaperecall.errors import ShapeRecallError
from shaperecall.text import counted

_LABELS_TALLIED = 40


def run_batch(
    task: Task,
    model: Any,
    pictures: list[str],
    *,
    format: Format | None,
    results: Path | None,
    overlay: Path | None,
    report: Path | None,
    counts: Path | None = None,
    spread: Path | None = None,
    **options: Any,
) -> None:
    """Do a command's batch. ``options`` go to `shaperecall.batch.run`."""
    outputs = _claimed({"results": results, "report": report, "counts": counts, "spread": spread})
    journal = results and results.with_name(f".shaperecall-{results.name}.resume")
    answers = batch.run(task, model, pictures, output=overlay, previews=bool(report), journal=journal, **options)
    tables: dict[Path | None, Totals] = {counts: batch.Counts(model.classes_), spread: batch.Spread()}
    totals = {path: table for path, table in tables.items() if path}
    tally = _Tally(errors_shown=not results and format in (None, "table") and sys.stdout.isatty())

    def count_files() -> int:
        return sum(1 for _ in batch.picture_files(pictures, leave_out=lambda p: is_output(p, overlay), quiet=True))

    try:
        with ExitStack() as stack:
            _use_utf8(format)
            takers = [stack.enter_context(_report(report, task))] if report else []
            takers.append(stack.enter_context(progress(count_files)))
            takers.append(stack.enter_context(_results(results, format, task, model)))
            takers += [tally.add, *(table.add for table in totals.values())]
            for answer in stack.enter_context(closing(answers)):
                for take in takers:
                    take(answer)
    except KeyboardInterrupt:
        resume = "Run the same command to resume." if results else "Use --results FILE to make a run resumable."
        say(f"Stopped after {counted(tally.statuses.total(), 'picture')}. {resume}")
        raise
    answered = tally.statuses.keys() != {"error"}
    for path, table in totals.items() if answered else ():
        table.save(path)
    if journal:
        journal.unlink()
    say(tally)
    if outputs and not answered:
        say("No picture was answered, so no earlier file was replaced.")
    raise typer.Exit(TROUBLE if tally.statuses["error"] else FAILED if tally.statuses["fail"] else 0)


def _claimed(paths: dict[Kind, Path | None]) -> dict[Path, Kind]:
    """The outputs that were asked for. Any that could not be written is refused now, before the work."""
    claimed: dict[Path, Kind] = {}
    for kind, path in paths.items():
        if path and (other := claimed.setdefault(claim(path, kind).resolve(), kind)) != kind:
            raise ShapeRecallError(f"{path}: the {other} and the {kind} cannot have the same name")
    return claimed


def _use_utf8(format: Format | None) -> None:
    """CSV in a pipe is the same as in a file, whatever the system's code page."""
    if format == "csv" and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _report(path: Path, task: Task) -> AbstractContextManager[Write]:
    from shaperecall.report.page import batch_report

    return once_answered(path, batch_report(path, title=f"shaperecall {task}"))


def _results(path: Path | None, format: Format | None, task: Task, model: Any) -> AbstractContextManager[Write]:
    columns = batch.Question(task, model).columns
    if path is None:
        return stream_of(format or "table", sys.stdout, model.classes_, columns)
    return batch.results_file(path, format=format, labels=model.classes_, columns=columns)


class _Tally:
    """The closing line. It also says each error as it comes, unless the results show it on the same terminal."""

    def __init__(self, *, errors_shown: bool) -> None:
        self.statuses: Counter[str] = Counter()
        self._labels: Counter[str] = Counter()
        self._near_misses = 0
        self._errors_shown = errors_shown

    def add(self, answer: batch.Answer) -> None:
        self.statuses[answer.status] += 1
        self._labels.update(str(row["label"]) for row in answer.shapes)
        self._near_misses += len(answer.near_misses)
        if answer.status == "error" and not self._errors_shown:
            say(f"error: {answer.name}: {answer.note}")

    def __str__(self) -> str:
        outcomes = ", ".join(f"{count:,} {status}" for status, count in self.statuses.most_common())
        line = f"{counted(self.statuses.total(), 'picture')} ({outcomes}), {counted(self._labels.total(), 'shape')}"
        if 0 < len(self._labels) <= _LABELS_TALLIED:
            line += ": " + ", ".join(f"{label} ({count:,})" for label, count in sorted(self._labels.items()))
        return line + (f". Near misses, not counted: {self._near_misses:,}" if self._near_misses else "")
