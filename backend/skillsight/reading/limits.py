"""Limits on input size. Each limit is checked before the work that it bounds."""

from skillsight.errors import InputError

MAX_BYTES = 500 * 2**20
MAX_CELLS = 100_000_000
MAX_WORKBOOK_CELLS = 20_000_000
MAX_COLUMNS = 16_384
MAX_STUDENTS = 2_000_000
MAX_QUESTIONS = 5_000
MAX_SKILLS = 100
MAX_LEVEL = 9
MAX_STEPS = 20


class LimitError(InputError):
    """The input is too large, so no option can make it readable."""


def check_limit(
    source: str, count: int, limit: int, unit: str, resolution_hint: str = "Split it into smaller files."
) -> None:
    if count > limit:
        raise LimitError(
            f"{source} has {count:,} {unit}; Skillsight reads up to {limit:,}. {resolution_hint}"
        )
