"""Run a model over many files, on this machine's cores or on a Dask cluster."""

from shaperecall.batch.answers import Answer, Page, rows
from shaperecall.batch.columns import COLUMNS, row_of
from shaperecall.batch.files import picture_files
from shaperecall.batch.labelled import Labelled, labelled
from shaperecall.batch.question import Question
from shaperecall.batch.runner import run
from shaperecall.batch.tables import results_file
from shaperecall.batch.totals import Counts, Spread

__all__ = [
    "COLUMNS",
    "Answer",
    "Counts",
    "Labelled",
    "Page",
    "Question",
    "Spread",
    "labelled",
    "picture_files",
    "results_file",
    "row_of",
    "rows",
    "run",
]
