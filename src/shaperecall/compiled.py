"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_PRIVATE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Fast-math without the flags that assume away NaN and infinity.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile on first use: serial and free of the GIL, so that threads and forks are safe."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder for the cache is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))


def helper(function: Function) -> Function:
    """A function that only kernels call. It gets no Python wrapper, which halves its compile time."""
    return cast(Function, numba.njit(**_PRIVATE, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A small helper that makes no arrays. It is spliced into its callers, and counts no references to theirs."""
    options: dict[str, Any] = {**_PRIVATE, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))
