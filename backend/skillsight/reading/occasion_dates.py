"""The date of each occasion, from the option `dates` or from the occasions' names."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from skillsight.errors import InputError, format_list
from skillsight.reading.dates import list_date_orders, parse_date


def resolve_occasion_dates(
    occasions: Sequence[str], iso_dates: Sequence[str] | None
) -> tuple[date | None, ...]:
    """`Dataset.occasion_dates`. Names are parsed only if exactly one date order sorts them."""
    if iso_dates:
        requested_dates = tuple(date.fromisoformat(text) if text else None for text in iso_dates)
        if len(requested_dates) != (len(occasions) or 1):
            raise InputError(
                f"Option dates: there are {len(requested_dates)} dates for the occasions "
                f"{format_list(occasions or ['1'])}. Give one for each, earliest first."
            )
        if not _is_ascending([occasion_date for occasion_date in requested_dates if occasion_date]):
            raise InputError("Option dates: they must be in the order of the occasions, earliest first.")
        return requested_dates
    if not occasions or not all(sum(map(str.isdigit, name)) >= 4 for name in occasions):
        return ()
    candidate_sequences = set()
    for date_order in list_date_orders(occasions):
        dates = [occasion_date for name in occasions if (occasion_date := parse_date(name, date_order))]
        if len(dates) == len(occasions) and _is_ascending(dates):
            candidate_sequences.add(tuple(dates))
    return candidate_sequences.pop() if len(candidate_sequences) == 1 else ()


def _is_ascending(dates: Sequence[date]) -> bool:
    return all(earlier_date <= later_date for earlier_date, later_date in pairwise(dates))
