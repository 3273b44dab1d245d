"""Whether pyjags is installed."""

import sys
from importlib.util import find_spec


def get_unavailable_reason() -> str | None:
    """The reason why the engine cannot run in this environment, or None."""
    if find_spec("pyjags"):
        return None
    if sys.platform == "win32":
        cause = "has no version for Windows"
    elif sys.platform == "darwin":
        cause = "has no build for macOS on this Python (install JAGS, then pip install pyjags)"
    elif sys.version_info >= (3, 15):
        cause = "has no build for this Python (3.14 has one)"
    else:
        cause = "is not installed (pip install pyjags)"
    return (
        f"The jags engine needs pyjags, which {cause}. The engine mcmc fits the same models, and a fit's "
        "JAGS code can still be downloaded and run in plain JAGS."
    )
