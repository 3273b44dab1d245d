"""The exception for invalid user input, and a formatter for its messages."""

from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Invalid input. The message names the file, the row or column, the cause and the fix."""


def require_choice(noun: str, name: object, valid_names: Collection[object]) -> None:
    """Raises InputError unless `name` is one of `valid_names`."""
    if name not in list(valid_names):
        raise InputError(f"There is no {noun} {name!r}. Choose from {format_list(valid_names, 30)}.")


def format_list(names: Iterable[object], max_count: int = 8) -> str:
    """Joins `names` as "a, b and c". Names beyond the first `max_count` are replaced by their count."""
    labels = [str(name) for name in names]
    if len(labels) > max_count:
        labels[max_count:] = [f"{len(labels) - max_count:,} more"]
    return " and ".join(filter(None, [", ".join(labels[:-1]), *labels[-1:]]))
