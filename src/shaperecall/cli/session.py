"""Run a batch for the user: results out, progress and a tally on stderr, then the exit status."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import typer

from shaperecall import batch
from shaperecall.batch.answers import Task
from shaperecall.batch.outputs import claim, is_output
from shaperecall.batch.tables import Format, writer
from shaperecall.cli.terminal import FAILED, TROUBLE, progress, say
from shaperecall.errors import ShapeRecallError
from shaperecall.text import counted

_FORMATS: dict[str, Format] = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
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
    format = format or _FORMATS.get(results.suffix.lower() if results else "", "table")
    answers = batch.run(task, model, pictures, output=overlay, previews=bool(report), journal=journal, **options)
    statuses: Counter[str] = Counter()
    labels: Counter[str] = Counter()

    def count_files() -> int:
        return sum(1 for _ in batch.picture_files(pictures, leave_out=lambda p: is_output(p, overlay), quiet=True))

    try:
        with ExitStack() as stack:
            takers = []
            if report:
                from shaperecall.report.page import batch_report

                takers.append(stack.enter_context(batch_report(report, title=f"shaperecall {task}")))
            advance = stack.enter_context(progress(count_files))
            # Earlier results are replaced only once the batch has shown that it can start.
            first = list(islice(stack.enter_context(closing(answers)), 1))
            stream = stack.enter_context(_stream(results))
            takers.append(writer(format, stream, model.classes_))
            for answer in chain(first, answers):
                for take in takers:
                    take(answer)
                stream.flush()
                statuses[answer.status] += 1
                labels.update(str(row["label"]) for row in answer.shapes)
                if answer.status == "error" and not (format == "table" and stream.isatty()):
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
    raise typer.Exit(TROUBLE if statuses["error"] else FAILED if statuses["fail"] else 0)


@contextmanager
def _stream(results: Path | None) -> Iterator[TextIO]:
    if results is None:
        yield sys.stdout
    else:
        with results.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file


def _tally(statuses: Counter[str], labels: Counter[str]) -> str:
    outcomes = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    line = f"{counted(statuses.total(), 'picture')} ({outcomes}), {counted(labels.total(), 'shape')}"
    if 0 < len(labels) <= _LABELS_TALLIED:
        line += ": " + ", ".join(f"{label} ({count:,})" for label, count in sorted(labels.items()))
    return line
