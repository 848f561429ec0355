"""How kernels are compiled, and kept on disk between runs."""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core import caching, serialize
from numba.core.runtime.nrt import rtsys

from shaperecall.atomic import replacing
from shaperecall.errors import ShapeRecallError

Function = TypeVar("Function", bound=Callable[..., Any])

_PRIVATE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Fast-math without the flags that assume away NaN and infinity.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first use: serial and free of the GIL, so that threads and forks are safe."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder for the cache is writable
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A function that only kernels call. It gets no Python wrapper, which halves its compile time."""
    return cast(Function, numba.njit(**_PRIVATE, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A small helper that makes no arrays. It is spliced into its callers, and counts no references to theirs."""
    options: dict[str, Any] = {**_PRIVATE, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def bare(function: Function) -> Function:
    """A helper that makes no arrays, like an `inlined` one, but is too large to be spliced into every caller."""
    options: dict[str, Any] = {**_PRIVATE, "_nrt": False}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def intrinsic(definition: Callable[..., Any]) -> Any:
    """An operation that is written in LLVM's instructions, for kernels to call. It sees literals' values."""
    return extending.intrinsic(prefer_literal=True)(definition)


class _Cache(caching.FunctionCache):
    """Numba's cache, but for its files: those follow only a kernel's own source, and are trusted when damaged."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        module = function.__module__
        name = f"{module.rpartition('.')[2]}.{function.__name__}"
        self._cache_file: Any = _Entries(Path(self.cache_path), name, _fingerprint(module))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Without importing the compiler's libraries, as Numba would. That takes a third of a short command."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


class _Entries:
    """A file for each signature of a kernel. It starts with a checksum of its machine code and of the source."""

    def __init__(self, folder: Path, name: str, source: bytes) -> None:
        self._folder, self._name, self._source = folder, name, source

    def load(self, key: tuple[Any, ...]) -> Any:
        with suppress(OSError), self._path(key).open("rb") as file:
            checksum, code = file.read(hashlib.sha256().digest_size), file.read()
            if checksum == hashlib.sha256(self._source + code).digest():
                return pickle.loads(code)
        return None

    def save(self, key: tuple[Any, ...], data: Any) -> None:
        code = serialize.dumps(data)  # type: ignore[no-untyped-call]
        with suppress(ShapeRecallError), replacing(self._path(key)) as file:  # a full disk costs only time
            file.write(hashlib.sha256(self._source + code).digest() + code)

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature, processor, (_, closure) = key
        variant = repr((signature, processor, closure, sys.implementation.cache_tag))
        return self._folder / f"{self._name}.{hashlib.sha256(variant.encode()).hexdigest()[:16]}.nbc"


@cache
def _fingerprint(module: str) -> bytes:
    """A hash of all that a module's kernels can take code or constants from: what it imports from its package."""
    path = Path(sys.modules[module].__file__ or "")
    root = path.parents[module.count(".") + (path.stem == "__init__")]
    files, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _source(file, root, module.partition(".")[0])[1]
    digests = sorted(_source(file, root, module.partition(".")[0])[0] for file in files)
    return hashlib.sha256(b"".join([numba.__version__.encode(), *digests])).digest()


@cache
def _source(file: Path, root: Path, package: str) -> tuple[bytes, list[Path]]:
    """The hash of a source file, and the files of the package under ``root`` that it imports."""
    source = file.read_bytes()
    imported = []
    for origin, names in _IMPORT.findall(source.decode(errors="replace")):
        for name in [origin, *(f"{origin}.{each}".lstrip(".") for each in re.findall(r"[\w.]+", names))]:
            if name.partition(".")[0] == package:
                place = root.joinpath(*name.split("."))
                imported += [each for each in (place.with_suffix(".py"), place / "__init__.py") if each.is_file()]
    return hashlib.sha256(source).digest(), imported
