"""Let the caller of a long search watch it, and abandon it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_WATCHER: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Callable[[float], None]) -> Iterator[None]:
    """Follow the searches that this thread makes within a block.

    Parameters
    ----------
    watcher : callable
        Is given a rough share of the work done, from 0 to 1. If it raises, the search ends with that error, and the
        model is none the worse.
    """
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def report(share: float) -> None:
    """Tell the watcher, if there is one, what share of the work is done."""
    if watcher := _WATCHER.get():
        watcher(share)
