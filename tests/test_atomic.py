"""A file is replaced whole or not at all, and writers take turns."""

import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shaperecall import ShapeRecallError
from shaperecall.atomic import locked, replacing


@pytest.fixture
def path(tmp_path):
    (tmp_path / "results.csv").write_text("old")
    return tmp_path / "results.csv"


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_permissions_are_kept_and_the_draft_is_private(path, mode):
    path.chmod(mode)
    with replacing(path, "w") as file:
        assert os.fstat(file.fileno()).st_mode & 0o077 == 0
        file.write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


def test_a_failure_names_its_cause_and_leaves_the_old_file(path):
    full = pytest.raises(ShapeRecallError, match=r"results\.csv: cannot be written: No space left")
    with full, replacing(path):
        raise OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(KeyboardInterrupt), replacing(path):
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_writers_that_lock_lose_no_change(path):
    def append(letter):
        with locked(path):
            text = path.read_text()
            time.sleep(0.01)
            with replacing(path, "w") as file:
                file.write(text + letter)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, "1234"))
    assert sorted(path.read_text()) == sorted("old1234")


def test_a_lock_that_cannot_be_made_names_the_model(path):
    with pytest.raises(ShapeRecallError, match=r"parts\.shapes: cannot be locked"), locked(path / "parts.shapes"):
        pass
