"""Write answers as they come: as a table for people, as JSON, or as CSV."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, TextIO, TypeAlias

from shaperecall.batch.answers import Answer
from shaperecall.batch.columns import COLUMNS
from shaperecall.batch.outputs import claim, writing
from shaperecall.pictures.read import FilePath
from shaperecall.text import printable

Format: TypeAlias = Literal["table", "jsonl", "json", "csv"]
Write: TypeAlias = Callable[[Answer], None]

_FORMATS: dict[str, Format] = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"}
# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBERS = {"score": "5.2f", "x": "8.2f", "y": "8.2f", "angle": "6.1f", "scale": "6.3f"}
_WIDEST_LABEL = 24


def results_file(
    path: FilePath, *, format: Format | None = None, labels: Iterable[Any] = (), columns: Sequence[str] = COLUMNS
) -> AbstractContextManager[Write]:
    """Write answers to a file as they come, in UTF-8.

    Earlier results are replaced only once a picture has been answered, so a run that gives nothing but errors
    leaves them as they were. A file that holds anything else is refused.

    Parameters
    ----------
    path : path
    format : {"table", "jsonl", "json", "csv"}, optional
        By default what the extension says, or else a table.
    labels, columns
        As in `writer`.

    Returns
    -------
    context manager
        Gives a call that takes one `Answer`.
    """
    target = claim(path, "results")
    chosen = format or _FORMATS.get(target.suffix.lower(), "table")
    return once_answered(target, _file_of(chosen, target, labels, columns))


@contextmanager
def once_answered(path: Path, output: AbstractContextManager[Write]) -> Iterator[Write]:
    """Enter an output that would replace this file only when a picture has been answered, or there is no such file."""
    earlier = path.exists() and path.stat().st_size > 0
    held: list[Answer] = []
    write: Write | None = None
    with ExitStack() as stack:

        def add(answer: Answer) -> None:
            nonlocal write
            held.append(answer)
            if write is not None or not earlier or answer.status != "error":
                write = write or stack.enter_context(output)
                for waiting in held:
                    write(waiting)
                held.clear()

        yield add


@contextmanager
def _file_of(format: Format, path: Path, labels: Iterable[Any], columns: Sequence[str]) -> Iterator[Write]:
    """Written in place, so that a long run can be watched, and one that is killed leaves what it had."""
    stack = ExitStack()
    try:
        with writing(path):
            file = stack.enter_context(path.open("w", encoding="utf-8", errors="backslashreplace", newline=""))
            write = stack.enter_context(stream_of(format, file, labels, columns))
        yield writing(path)(write)
    finally:
        with writing(path):
            stack.close()


@contextmanager
def stream_of(
    format: Format, stream: TextIO, labels: Iterable[Any] = (), columns: Sequence[str] = COLUMNS
) -> Iterator[Write]:
    """A `writer` that flushes each answer, and that can also write "json": one list, closed however the run ends."""
    write = _json_items(stream) if format == "json" else writer(format, stream, labels, columns)

    def flushed(answer: Answer) -> None:
        write(answer)
        stream.flush()

    try:
        yield flushed
    finally:
        if format == "json":
            stream.write("\n]\n")


def writer(
    format: Literal["table", "jsonl", "csv"],
    stream: TextIO,
    labels: Iterable[Any] = (),
    columns: Sequence[str] = COLUMNS,
) -> Write:
    """Write the heading, and return a call that writes one answer.

    Parameters
    ----------
    format : {"table", "jsonl", "csv"}
    stream : text file
        Opened with ``newline=""``.
    labels : iterable
        The model's labels, which set the width of a table's column.
    columns : sequence of str
        Those of CSV.

    Returns
    -------
    callable
        Takes one `Answer`.
    """
    if format == "table":
        return _table(stream, min(max(len(str(label)) for label in ["label", *labels]), _WIDEST_LABEL))
    if format == "jsonl":
        return lambda answer: stream.writelines(json.dumps(row) + "\n" for row in answer.rows)
    write_csv(stream, [columns])
    return lambda answer: write_csv(stream, (map(row.get, columns) for row in answer.rows))


def write_csv(stream: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Write rows whose text stays text in a spreadsheet, and on a terminal.

    Parameters
    ----------
    stream : text file
        Opened with ``newline=""``.
    rows : iterable of iterables
        A list or a dict in a cell is written as JSON.
    """
    cells = (map(_cell, row) for row in rows)
    if stream.isatty():  # where a carriage return would wipe its line
        shown = (("" if cell is None else printable(cell) for cell in row) for row in cells)
        csv.writer(stream, lineterminator="\n").writerows(shown)
    else:
        csv.writer(stream).writerows(cells)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def _json_items(stream: TextIO) -> Write:
    stream.write("[")
    separator = "\n"

    def write(answer: Answer) -> None:
        nonlocal separator
        for row in answer.rows:
            stream.write(separator + json.dumps(row))
            separator = ",\n"

    return write


def _table(stream: TextIO, label_width: int) -> Write:
    def line(status: str, label: str, numbers: Iterable[str], rest: str) -> None:
        cells = (number.rjust(int(form[0])) for number, form in zip(numbers, _NUMBERS.values(), strict=True))
        stream.write(f"{status:6}  {printable(label):{label_width}}  {' '.join(cells)}  {printable(rest)}\n")

    def write(answer: Answer) -> None:
        written = f" -> {answer.output}" if answer.output else ""
        for row in answer.rows:
            if row["angle"] is not None:
                row["angle"] = round(row["angle"], 1) % 360
            numbers = ("" if row[name] is None else f"{row[name]:{form}}" for name, form in _NUMBERS.items())
            remarks = "; ".join(filter(None, ["mirrored" if row["mirrored"] else "", row["note"]]))
            rest, written = answer.name + written + (remarks and f"  ({remarks})"), ""
            line(row["status"], "" if row["label"] is None else str(row["label"]), numbers, rest)

    line("status", "label", _NUMBERS, "file")
    return write
