"""What the user sees besides the results: messages, progress, tables and the exit status."""

import atexit
import errno
import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from typing import TYPE_CHECKING, Any

import typer

from shaperecall.errors import ShapeRecallError
from shaperecall.text import printable

if TYPE_CHECKING:
    from shaperecall.batch import Page
    from shaperecall.report.summaries import Summary

FAILED, TROUBLE, INTERRUPTED, PIPE_CLOSED, TERMINATED = 1, 2, 130, 141, 143
_UNFOLDED = 10_000  # columns: in a pipe or a file, a row stays on one line


class Terminated(KeyboardInterrupt):
    """SIGTERM, as from ``kill`` or a job scheduler. A command winds up as it does after Ctrl-C."""


def prepare() -> None:
    """Let any file name be printed, whatever the terminal's encoding, and let the process end quickly."""
    atexit.register(gc.freeze)  # collecting Numba's objects on the way out takes a quarter of a short command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", newline="")


def say(message: object) -> None:
    """Write one line to stderr, which keeps stdout for results."""
    sys.stderr.write(f"{printable(message)}\n")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"note: {record.getMessage()}")


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command its notes, and turn what can go wrong into one line and an exit status."""

    @wraps(command)
    def run(**options: Any) -> None:
        notes = _Notes()
        logging.getLogger("shaperecall").addHandler(notes)
        try:
            with _winding_up_on_sigterm(), _warnings_as_notes(), _compile_notice():
                try:
                    command(**options)
                finally:
                    sys.stdout.flush()
        except KeyboardInterrupt as stop:
            raise typer.Exit(TERMINATED if isinstance(stop, Terminated) else INTERRUPTED) from None
        except typer.Exit:
            raise
        except Exception as error:  # a crash must not exit with 1, which says that a part failed
            if _is_closed_pipe(error):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python flushes once more, aloud
                raise typer.Exit(PIPE_CLOSED) from None
            say(f"error: {_cause(error)}")
            raise typer.Exit(TROUBLE) from None
        finally:
            logging.getLogger("shaperecall").removeHandler(notes)

    return run


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
        yield


@contextmanager
def _winding_up_on_sigterm() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise Terminated

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _is_closed_pipe(error: Exception) -> bool:
    """Windows reports one as an invalid argument."""
    invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (invalid and sys.platform == "win32")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, ShapeRecallError) else f"{type(error).__name__}: {error}"


@contextmanager
def _compile_notice() -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this machine. This can take a minute, and is kept for later runs.")

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def progress(total: Callable[[], int]) -> Iterator[Callable[["Page"], None]]:
    """A bar of files on stderr if that is a terminal, and the call that takes each page as it is done.

    Only on a terminal is ``total`` asked for.
    """
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), "files", TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True)
    # Results bound for the same terminal go above the bar. Those bound for a pipe are left alone.
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=total())
        file, begun = None, 0

        def advance(page: "Page") -> None:
            nonlocal file, begun
            begun, file = begun + (page.file != file), page.file
            bar.update(task, completed=begun - 1 + page.page / page.pages)

        yield advance


def busy(doing: str) -> AbstractContextManager[object]:
    """A spinner on stderr if that is a terminal, for work that cannot tell how far it is."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True, soft_wrap=True).status(doing)


def show_summary(summary: "Summary", *, most_rows: int | None = None) -> None:
    """Print a headline and its tables."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    print(printable(summary.headline))
    console = Console(width=None if sys.stdout.isatty() else _UNFOLDED)
    for table in summary.tables:
        if table.rows:
            shown = Table(box=box.SIMPLE_HEAD, show_edge=False)
            for head in table.heads:
                shown.add_column(head, overflow="fold")
            for row in table.rows[:most_rows]:
                shown.add_row(*(Text(printable(cell)) for cell in row))
            with console.capture() as captured:  # Rich would answer a closed pipe with status 1
                console.print(shown)
            print(f"\n{table.title}\n{captured.get()}", end="")
            if len(table.rows) > shown.row_count:
                print(f" and {len(table.rows) - shown.row_count:,} more, which --report lists")
