"""The callback through which long computations report their progress."""

from collections.abc import Callable

# Called on the caller's thread between chunks of work, with the stage's description and its completed
# fraction. It cancels the computation by raising an exception.
ProgressCallback = Callable[[str, float], None]


def ignore_progress(stage: str, fraction: float) -> None:
    """The default callback, which does nothing."""
