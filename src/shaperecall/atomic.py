"""Change files so that neither a failure nor another process loses what they held."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from shaperecall.errors import ShapeRecallError


@contextmanager
def replacing(path: str | os.PathLike[str], mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Open a new file that takes the place of the old one only when it is complete and on the disk.

    The old file's permissions are kept. A link stays, and the file that it names is replaced. If the block raises,
    the old file is left as it was.

    Parameters
    ----------
    path : path
        The file to write. Its folder must exist.
    mode, **options
        As for `open`.

    Yields
    ------
    file object

    Raises
    ------
    ShapeRecallError
        If the file cannot be written. The message has the system's reason, such as a full disk.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".shaperecall-{secrets.token_hex(8)}.tmp")
    with _explained(path, "written"), ExitStack() as cleanup:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError("it is read-only" if target.is_file() else "it is a folder, device or pipe")
        # The draft of a private file is private from the start.
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        cleanup.callback(draft.unlink, missing_ok=True)
        with draft.open(mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until no other process or thread holds this file's lock, and hold it for the block.

    Put reading, changing and writing a model in one such block, and no writer loses another's change. Readers need
    no lock. The lock is a hidden file beside the model, and the system frees it if the process dies.

    Parameters
    ----------
    path : path
        The file to guard. It need not exist, but its folder must.

    Raises
    ------
    ShapeRecallError
        If the folder cannot be written.
    """
    from filelock import FileLock  # slow to import, and only writers need it

    target = Path(os.path.realpath(path))
    with ExitStack() as held:
        with _explained(path, "locked for writing"):
            held.enter_context(FileLock(target.with_name(f".{target.name}.lock")))
        yield


@contextmanager
def _explained(path: str | os.PathLike[str], action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ShapeRecallError(f"{os.fspath(path)}: cannot be {action}: {error.strerror or error}") from error
