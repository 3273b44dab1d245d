"""Counts numba's compilations, so that a progress display can show them."""

import ctypes
from contextlib import AbstractContextManager
from typing import Any


class CompilationCounts(ctypes.Structure):
    """The counts of active and completed compilations, in a layout suitable for shared memory."""

    _fields_ = (("active_count", ctypes.c_int), ("completed_count", ctypes.c_int))

    def get_stage(self) -> str | None:
        """The progress text during a compilation, or None."""
        if not self.active_count:
            return None
        return f"Preparing the statistics, once after an install (step {self.completed_count + 1})"


def count_compilations(counts: CompilationCounts) -> AbstractContextManager[Any]:
    """Updates `counts`. Compilations nest, and numba's global lock confines them to one thread at a time."""
    # Deferred, so that a process which only reads `counts` does not import numba.
    from numba.core import event

    class CompilationListener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            counts.active_count += 1

        def on_end(self, _: event.Event) -> None:
            counts.active_count -= 1
            counts.completed_count += 1

    return event.install_listener("numba:compile", CompilationListener())
