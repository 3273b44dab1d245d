"""Cognitive diagnosis: `load` a test, `fit` a model, `evaluate` the fit.

`analyse` runs one analysis, `compare` ranks fits, `estimate_q` estimates a Q-matrix, `simulate` generates
data, and `load_result` opens a saved result.
"""

from typing import Any

import lazy_loader

# The names in __init__.pyi load on first use, so that a program which only reads files never imports numba.
_get_lazy_attribute, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version  # Slow to import.

        return version(__name__)
    return _get_lazy_attribute(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
