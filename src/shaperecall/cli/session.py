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
from shaperecall.batch.outputs import claim, is_output
from shaperecall.batch.tables import Format, Write, once_answered, stream_of
from shaperecall.cli.terminal import FAILED, TROUBLE, progress, say
from shaperecall.errors import ShapeRecallError
from shaperecall.text import counted

_LABELS_TALLIED = 40


def run_batch(
    task: Task,
    model: Any,
    *,
    pictures: list[str],
    format: Format | None,
    results: Path | None,
    overlay: Path | None,
    report: Path | None,
    **options: Any,
) -> None:
    """Do a command's batch. ``options`` go to `shaperecall.batch.run`."""
    if results and report and results.resolve() == report.resolve():
        raise ShapeRecallError(f"{report}: the results and the report cannot have the same name")
    journal = results and claim(results, "results").with_name(f".shaperecall-{results.name}.resume")
    answers = batch.run(task, model, pictures, output=overlay, previews=bool(report), journal=journal, **options)
    errors_shown = not results and format in (None, "table") and sys.stdout.isatty()
    statuses: Counter[str] = Counter()
    labels: Counter[str] = Counter()

    def count_files() -> int:
        return sum(1 for _ in batch.picture_files(pictures, leave_out=lambda p: is_output(p, overlay), quiet=True))

    try:
        with ExitStack() as stack:
            takers = []
            if report:
                from shaperecall.report.page import batch_report

                page = batch_report(claim(report, "report"), title=f"shaperecall {task}")
                takers.append(stack.enter_context(once_answered(report, page)))
            _use_utf8(format)
            advance = stack.enter_context(progress(count_files))
            takers.append(stack.enter_context(_results(results, format, model)))
            for answer in stack.enter_context(closing(answers)):
                for take in takers:
                    take(answer)
                statuses[answer.status] += 1
                labels.update(str(row["label"]) for row in answer.shapes)
                if answer.status == "error" and not errors_shown:
                    say(f"error: {answer.name}: {answer.note}")
                if answer.page == answer.pages:
                    advance()
    except KeyboardInterrupt:
        resume = "Run the same command to resume." if results else "Use --results FILE to make a run resumable."
        say(f"Stopped after {counted(statuses.total(), 'picture')}. {resume}")
        raise
    if journal:
        journal.unlink()
    say(_tally(statuses, labels))
    if statuses.keys() == {"error"} and (results or report):
        say("No picture was answered, so no earlier file was replaced.")
    raise typer.Exit(TROUBLE if statuses["error"] else FAILED if statuses["fail"] else 0)


def _use_utf8(format: Format | None) -> None:
    """CSV in a pipe is the same as in a file, whatever the system's code page."""
    if format == "csv" and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _results(path: Path | None, format: Format | None, model: Any) -> AbstractContextManager[Write]:
    if path is None:
        return stream_of(format or "table", sys.stdout, model.classes_)
    return batch.results_file(path, format=format, labels=model.classes_)


def _tally(statuses: Counter[str], labels: Counter[str]) -> str:
    outcomes = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    line = f"{counted(statuses.total(), 'picture')} ({outcomes}), {counted(labels.total(), 'shape')}"
    if 0 < len(labels) <= _LABELS_TALLIED:
        line += ": " + ", ".join(f"{label} ({count:,})" for label, count in sorted(labels.items()))
    return line
