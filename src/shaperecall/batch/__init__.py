"""Run a model over many files, on threads or on a Dask cluster."""

from shaperecall.batch.answers import Answer, rows
from shaperecall.batch.files import picture_files
from shaperecall.batch.labelled import Labelled, labelled
from shaperecall.batch.runner import run
from shaperecall.batch.tables import results_file

__all__ = ["Answer", "Labelled", "labelled", "picture_files", "results_file", "rows", "run"]
