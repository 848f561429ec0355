"""Start and stop the workbench."""

import hashlib
import logging
import os
import secrets
import socket
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import filelock
import platformdirs
import waitress

from shaperecall.batch.files import Sources
from shaperecall.errors import ShapeRecallError
from shaperecall.pictures.read import FilePath
from shaperecall.workbench.bench import Bench
from shaperecall.workbench.routes import UPLOAD_BYTES, application

_HOST = "127.0.0.1"
_THREADS = 8  # more than the six requests that a browser makes at once


def serve(model: FilePath | None = None, pictures: Sources = (), *, port: int = 0, browser: bool = True) -> None:
    """Run the workbench until Ctrl-C, and print its address.

    Parameters
    ----------
    model : path, optional
        A `ShapeMemory`'s file, which need not exist yet. It is written only when the user saves.
    pictures : path, or iterable of paths
        Pictures, PDFs, folders and glob patterns to open.
    port : int
        On the loopback interface. By default, any that is free.
    browser : bool
        Whether to open the address in the default browser.

    Raises
    ------
    ShapeRecallError
        If the model cannot be opened, the port is taken, or another workbench has this work open.
    """
    with running(model, pictures, port=port) as address:
        print(f"The workbench is at {address}\nCtrl-C stops it, and your work is kept.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # a text browser blocks
        while True:
            time.sleep(3600)


@contextmanager
def running(
    model: FilePath | None = None, pictures: Sources = (), *, port: int = 0, folder: FilePath | None = None
) -> Iterator[str]:
    """Run the workbench in the background for the length of a block, as in a notebook.

    Parameters
    ----------
    model, pictures, port
        As in `serve`.
    folder : path, optional
        Where unsaved work is kept. By default the user's state folder has one for each model, and for each current
        folder when there is no model.

    Yields
    ------
    str
        The address, with its token.
    """
    path = None if model is None else Path(model)
    home = Path(folder or _default_folder(path)).absolute()
    with ExitStack() as stack:
        listener = stack.enter_context(_listening(port))
        stack.enter_context(_claimed(home))
        bench = stack.enter_context(closing(Bench(home, path, pictures)))
        host, token = f"{_HOST}:{listener.getsockname()[1]}", secrets.token_urlsafe(24)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # or it warns whenever tiles wait their turn
        channels: dict[int, waitress.wasyncore.dispatcher] = {}
        server = waitress.create_server(
            application(bench, host, token),
            map=channels,
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=UPLOAD_BYTES,
        )
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            yield f"http://{host}/{token}/"
        finally:
            server.task_dispatcher.shutdown()
            pulled = threading.Event()

            def close() -> None:
                pulled.wait()  # the loop may wake early, and must not close the trigger while it is being pulled
                waitress.wasyncore.close_all(channels)

            server.trigger.pull_trigger(close)
            pulled.set()
            thread.join()


def _default_folder(model: Path | None) -> Path:
    name = hashlib.sha256(os.fsencode((model or Path.cwd()).resolve())).hexdigest()[:16]
    return platformdirs.user_state_path("shaperecall", appauthor=False) / "workbench" / name


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise ShapeRecallError(f"cannot listen on port {port}: {error}") from error


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Make the folder, for this user alone, and keep other workbenches out of it."""
    with ExitStack() as held:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            held.enter_context(filelock.FileLock(folder / "lock", timeout=0))
        except filelock.Timeout:
            raise ShapeRecallError("another workbench has this work open; use its address, or stop it first") from None
        except OSError as error:
            raise ShapeRecallError(f"{folder}: work cannot be kept there: {error.strerror}") from error
        yield
