"""Write answers as they come: as a table for people, as JSON lines, or as CSV."""

import csv
import json
from collections.abc import Callable, Iterable
from typing import Any, Literal, TextIO, TypeAlias

from shaperecall.batch.answers import COLUMNS, Answer
from shaperecall.text import printable

Format: TypeAlias = Literal["table", "jsonl", "csv"]

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBERS = {"score": "5.2f", "x": "8.2f", "y": "8.2f", "angle": "6.1f", "scale": "6.3f"}
_WIDEST_LABEL = 24


def writer(format: Format, stream: TextIO, labels: Iterable[Any] = ()) -> Callable[[Answer], None]:
    """Write the heading, and return a call that writes one answer. The labels set a table's column width."""
    if format == "table":
        return _table(stream, min(max(len(str(label)) for label in ["label", *labels]), _WIDEST_LABEL))
    if format == "jsonl":
        return lambda answer: stream.writelines(json.dumps(row) + "\n" for row in answer.rows)
    table = csv.writer(stream)
    table.writerow(COLUMNS)
    return lambda answer: table.writerows(map(_cell, row.values()) for row in answer.rows)


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def _table(stream: TextIO, label_width: int) -> Callable[[Answer], None]:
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
