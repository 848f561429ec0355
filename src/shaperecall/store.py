"""Write settings and arrays to a model file, and read them back. docs/model-format.md describes the file."""

import gzip
import hashlib
import json
import math
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from io import BufferedRandom, BufferedReader
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shaperecall.atomic import replacing
from shaperecall.errors import ModelError, ShapeRecallError

FORMAT = 2  # what is written; every earlier format is read too
MAX_BYTES = 2 << 30  # unpacked
_MAX_CONTENTS_BYTES = 1 << 24  # parsed JSON takes many times its length in memory
_CHUNK_BYTES = 1 << 20

_MAGIC = b"shaperecall model "
_FIRST_LINE = re.compile(_MAGIC + rb"([1-9]\d{0,8})\n")
_SECOND_LINE = re.compile(rb"(\d{20}) ([0-9a-f]{64})\n")
_LINE_BYTES = 100
_DTYPES = re.compile(r"\|(b1|[iu]1)|<([iu][248]|f[248]|c8|c16|U[1-9]\d{0,7})")
_LAST_CODE_POINT = 0x10FFFF


@dataclass(frozen=True)
class Stored:
    """What a model file holds. It is whole, but nothing says yet that it makes sense.

    Attributes
    ----------
    path : str
        The file, for messages.
    format : int
        The format that it was written in, from 1 to `FORMAT`.
    estimator : str
        The name of the class that wrote it.
    settings : dict
        The arguments of that class.
    arrays : dict of ndarray
        What was learned.
    """

    path: str
    format: int
    estimator: str
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def require(self, condition: object, what: str) -> None:
        """Refuse the file unless the condition holds; ``what`` says what was checked."""
        if not condition:
            raise ModelError(f"{self.path}: not a valid model ({what})")

    def array(self, name: str, dtype: DTypeLike, shape: tuple[int | None, ...]) -> NDArray[Any]:
        """An array of this type and shape, where None stands for any length. Its floats are finite."""
        self.require(name in self.arrays, f"it has no array {name!r}")
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            want in (None, got) for want, got in zip(shape, array.shape, strict=True)
        )
        self.require(
            array.dtype == dtype and fits,
            f"{name!r} should be {np.dtype(dtype)} of shape {shape}, but is {array.dtype} of shape {array.shape}",
        )
        self.require(array.dtype.kind not in "fc" or np.isfinite(array).all(), f"{name!r} holds NaN or infinity")
        return array


def write(
    path: str | os.PathLike[str], estimator: str, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write a model file. The same input gives the same bytes, and on any failure an older file stays whole.

    Parameters
    ----------
    path : path
    estimator : str
        The name of the class that can open it.
    settings : mapping
        Numbers, text, tuples, dataclasses of those, or None.
    arrays : mapping of ndarray
        Of numbers or text.

    Raises
    ------
    ModelError
        If the model is too large, or the file cannot be written.
    """
    name = _name(path)
    try:
        _check_size(sum(array.nbytes for array in arrays.values()))
        plain = {key: _plain(key, array) for key, array in sorted(arrays.items())}
        listing = [{"name": key, "dtype": array.dtype.str, "shape": array.shape} for key, array in plain.items()]
        contents = {"estimator": estimator, "settings": dict(settings), "arrays": listing}
        line = json.dumps(contents, sort_keys=True, default=_plain_setting).encode() + b"\n"
        size = len(line) + sum(array.nbytes for array in plain.values())
        _check_size(size)
        _check_size(len(line), _MAX_CONTENTS_BYTES)
    except ValueError as error:
        raise ModelError(f"{name}: cannot be saved: {error}") from error
    try:
        with replacing(path, "w+b") as file:
            _pack(cast(BufferedRandom, file), size, line, plain)
    except ShapeRecallError as error:
        raise ModelError(str(error)) from error.__cause__


def read(path: str | os.PathLike[str]) -> Stored:
    """Read a model file, once its version, size and checksum have passed.

    Parameters
    ----------
    path : path

    Returns
    -------
    Stored

    Raises
    ------
    ModelError
        If it is missing, damaged, too large or of a newer format.
    """
    name = _name(path)
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise ModelError("expected a model file, but this is a folder, device or pipe")
        with Path(path).open("rb") as file:
            return _unpack(name, file, *_verified_head(file))
    except MemoryError:
        raise ModelError(f"{name}: there is not enough memory to load it") from None
    except (OSError, ValueError) as error:
        raise ModelError(f"{name}: {_cause(error)}") from error


def _name(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike):
        raise ModelError(f"expected the path of a model file, but got {type(path).__name__}")
    return os.fspath(path)


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise ModelError(f"{size:,} bytes unpacked is past the limit of {limit:,}; teach fewer or smaller pictures")


def _plain(name: str, array: NDArray[Any]) -> NDArray[Any]:
    array = np.asarray(array)
    array = array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)
    if not _DTYPES.fullmatch(array.dtype.str):
        raise ModelError(f"{name!r} is an array of {array.dtype}, and only numbers and text are stored")
    return array


def _plain_setting(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise ModelError(f"a setting is a {type(value).__name__}; use set_params to make it a number, text, tuple or None")


def _chunks(array: NDArray[Any]) -> Iterator[memoryview]:
    raw = array.reshape(-1).view(np.uint8).data
    return (raw[start : start + _CHUNK_BYTES] for start in range(0, len(raw), _CHUNK_BYTES))


def _pack(file: BufferedRandom, size: int, contents: bytes, arrays: Mapping[str, NDArray[Any]]) -> None:
    def head(digest: str) -> bytes:
        return _MAGIC + f"{FORMAT}\n{size:020} {digest:64}\n".encode()

    start = file.write(head(""))
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as body:
        body.write(contents)
        for array in arrays.values():
            body.writelines(_chunks(array))
    file.seek(start)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    file.write(head(digest))


def _verified_head(file: BufferedReader) -> tuple[int, int]:
    """The format and unpacked size that the head of the file declares. The file is left at the start of its body."""
    line = file.readline(_LINE_BYTES)
    first = _FIRST_LINE.fullmatch(line)
    if not first and not line.startswith(_MAGIC):
        raise ModelError("not a shaperecall model" if line else "the file is empty")
    if first and int(first[1]) > FORMAT:
        raise ModelError(f"it has model format {int(first[1])}, and this release reads {FORMAT}; upgrade shaperecall")
    second = _SECOND_LINE.fullmatch(file.readline(_LINE_BYTES))
    if first and second:
        size, start = int(second[1]), file.tell()
        _check_size(size)
        # Packing adds less than the slack allowed here, so a huge file is refused without being read.
        plausible = os.fstat(file.fileno()).st_size < 2 * size + _CHUNK_BYTES
        if plausible and hashlib.file_digest(file, "sha256").hexdigest() == second[2].decode():
            file.seek(start)
            return int(first[1]), size
    raise ModelError("the file is truncated or altered; restore it from a copy, or teach the model again")


def _unpack(path: str, file: BufferedReader, format: int, size: int) -> Stored:
    try:
        with gzip.GzipFile(fileobj=file) as body:
            line = body.readline(_MAX_CONTENTS_BYTES)
            contents = json.loads(line)
            layouts = [_layout(**entry) for entry in contents["arrays"]]
            if len(line) + sum(dtype.itemsize * math.prod(shape) for _, dtype, shape in layouts) != size:
                raise ValueError("its arrays do not add up to its declared size")
            arrays = {name: _filled(np.empty(shape, dtype), body) for name, dtype, shape in layouts}
            if body.read(1):
                raise ValueError("there is more after its last array")
        settings = {name: _with_tuples(value) for name, value in contents["settings"].items()}
        return Stored(path, format, str(contents["estimator"]), settings, arrays)
    except (AttributeError, EOFError, KeyError, OSError, RecursionError, TypeError, ValueError, zlib.error) as error:
        raise ModelError(f"not a valid model ({error})") from error


def _layout(name: str, dtype: str, shape: list[int]) -> tuple[str, np.dtype[Any], list[int]]:
    if not _DTYPES.fullmatch(dtype) or len(shape) > 8 or not all(type(n) is int and 0 <= n <= MAX_BYTES for n in shape):
        raise ValueError(f"{name!r} has an impossible type or shape")
    return name, np.dtype(dtype), shape


def _filled(array: NDArray[Any], body: gzip.GzipFile) -> NDArray[Any]:
    if any(body.readinto(chunk) != len(chunk) for chunk in _chunks(array)):
        raise ValueError("an array ends early")
    flat = array.reshape(-1)
    if array.dtype == bool and flat.view(np.uint8).max(initial=0) > 1:
        raise ValueError("a boolean is neither true nor false")
    if array.dtype.kind == "U" and flat.view("<u4").max(initial=0) > _LAST_CODE_POINT:
        raise ValueError("a label is not text")
    return array


def _with_tuples(value: Any) -> Any:
    return tuple(_with_tuples(item) for item in value) if isinstance(value, list) else value
