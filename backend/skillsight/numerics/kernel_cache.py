"""A numba cache whose entries are never stale, and behave exactly as freshly compiled kernels do."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite.binding import Linkage
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# The subpackages with functions, record types or constants that are compiled into other files' kernels.
KERNEL_PACKAGES = ("numerics", "model", "inference", "estimation")


@cache
def hash_kernel_sources() -> bytes:
    digest = hashlib.sha256()
    for package in KERNEL_PACKAGES:
        for path in sorted((_PACKAGE_DIRECTORY / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


class KernelCache(FunctionCache):
    """Is invalidated by a change to any kernel source, whereas numba checks only the function's own file."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        source_stamp = (self._impl.locator.get_source_stamp(), hash_kernel_sources())
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, source_stamp)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Skips numba's import of all its implementations, which only a compilation needs."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


class _SelfContainedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.private


class SelfContainedCompiler(Compiler):
    """Compiles a kernel that calls only its own copies of its callees.

    numba links a copy of each callee into the caller as a weak symbol, and optimizes it again there. The
    process that compiled the callee resolves that symbol to the first copy, and a process that loads the
    cache resolves it to the second. The copies reorder sums differently, so seeded draws would diverge.

    The copies are private, not internal: the JIT linker would resolve other code's weak symbols to an
    internal copy, whose calling convention the optimizer may have changed.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _SelfContainedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
