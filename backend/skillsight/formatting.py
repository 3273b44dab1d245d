"""Formats numbers and names identically on pages, in reports and in the terminal."""

MISSING_TEXT = "–"


def format_number(value: float | None, digits: int = 0) -> str:
    return MISSING_TEXT if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def format_percent(proportion: float | None, digits: int = 0) -> str:
    return MISSING_TEXT if proportion is None else f"{format_number(100 * proportion, digits)}%"


def format_probability(probability: float) -> str:
    """A percentage that is never 0% or 100%. It is rounded toward 50%, so it never crosses a threshold."""
    if not 0.01 <= probability <= 0.99:
        return ">99%" if probability > 0.5 else "<1%"
    return f"{50 + int(round(100 * probability - 50, 9))}%"


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """For example, "1 student" or "1,200 students"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quote_name(name: str) -> str:
    """Delimits `name` within a sentence, since it may contain "and" or a comma."""
    return f"“{name}”"
