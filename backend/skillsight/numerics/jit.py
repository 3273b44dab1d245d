"""The numba decorators with which every kernel is compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import extending, njit

from skillsight.numerics.kernel_cache import KernelCache, SelfContainedCompiler

# Sums may be reordered so that they vectorize, but infinities and NaN keep their IEEE semantics.
_ENTRY_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_INTERNAL_OPTIONS: dict[str, Any] = _ENTRY_OPTIONS | {"no_cpython_wrapper": True}
_NO_ALLOC_OPTIONS: dict[str, Any] = _INTERNAL_OPTIONS | {"_nrt": False}

# Callers of an intrinsic omit its typing context, which numba's annotation does not express.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic
# numba specializes a function for each integer literal passed to it. This cast prevents the recompilation.
as_runtime_int = cast(Callable[[int], int], np.int64)


def jit_entry[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a kernel that Python calls. It releases the GIL, and is cached on disk."""
    dispatcher = njit(pipeline_class=SelfContainedCompiler, **_ENTRY_OPTIONS)(function)
    # numba raises RuntimeError if neither the package nor the user's cache directory is writable.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a function that only compiled code calls. Omitting the CPython wrapper saves compile time."""
    return cast(Function, njit(**_INTERNAL_OPTIONS)(function))


def jit_no_alloc[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_internal`, for a function that allocates no array. Its calls skip reference counting."""
    return cast(Function, njit(**_NO_ALLOC_OPTIONS)(function))


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """As `jit_no_alloc`, for a short function that LLVM must inline into its callers."""
    return cast(Function, njit(forceinline=True, **_NO_ALLOC_OPTIONS)(function))
