"""Sort keys for a column of numbers or of dates in any language."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Literal

import numpy as np

from skillsight.reading.cells import is_empty, parse_number

type DateOrder = Literal["day_first", "month_first"]

_NUMERIC_DATE_PATTERN = re.compile(r"(?<![\d/.:-])(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?\d\d")
_YEAR_PATTERN = re.compile(r"\d{4}")
_TIME_PATTERN = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?")


def list_date_orders(texts: Iterable[str]) -> list[DateOrder]:
    """The date orders consistent with `texts`: both for 01/02/26, unless a date has a day above 12."""
    pairs = {match.groups() for match in map(_NUMERIC_DATE_PATTERN.search, texts) if match}
    if any(int(first_number) > 12 for first_number, _ in pairs):
        return ["day_first"]
    if pairs and all(int(second_number) <= 12 for _, second_number in pairs):
        return ["month_first", "day_first"]
    return ["month_first"]


def is_date(text: str) -> bool:
    return parse_number(text) is None and _parse_timestamp(text, list_date_orders([text])[0]) is not None


def parse_date(text: str, date_order: DateOrder) -> date | None:
    timestamp = _parse_timestamp(text, date_order) if parse_number(text) is None else None
    return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC).date()


def parse_sort_keys(texts: Sequence[str], date_order: DateOrder) -> np.ndarray | None:
    """A number or timestamp for each of `texts`, NaN if it is empty. None unless all are of one kind."""
    for parse in (parse_number, lambda text: _parse_timestamp(text, date_order)):
        keys = []
        for text in texts:
            if (key := np.nan if is_empty(text) else parse(text)) is None:
                break
            keys.append(key)
        else:
            return np.array(keys)
    return None


def parse_unambiguous_sort_keys(texts: Sequence[str]) -> list[float] | None:
    """As `parse_sort_keys`, but None if a text is empty or the result depends on the date order."""
    rankings = set()
    for date_order in list_date_orders(texts):
        keys = parse_sort_keys(texts, date_order)
        if keys is None or np.isnan(keys).any():
            return None
        rankings.add(tuple(np.argsort(keys, kind="stable")))
    return keys.tolist() if keys is not None and len(rankings) == 1 else None


def _parse_timestamp(text: str, date_order: DateOrder) -> float | None:
    """dateparser takes a millisecond per call, so all times of a half-day share one cached call."""
    is_numeric = bool(_NUMERIC_DATE_PATTERN.search(text))
    if not is_numeric and not _YEAR_PATTERN.search(text):
        return None
    offset_seconds = 0.0
    if time_match := _TIME_PATTERN.search(text):
        hour = int(time_match[1])
        # 0 and 12 keep their value, because AM and PM do not shift them as they shift other hours.
        base_hour = max(base for base in (0, 1, 12, 13) if base <= hour)
        offset_seconds = (hour - base_hour) * 3600 + int(time_match[2]) * 60 + float(time_match[3] or 0)
        text = f"{text[: time_match.start()]}{base_hour:02}:00{text[time_match.end() :]}"
    base_seconds = _parse_date(text, is_numeric and date_order == "day_first")
    return None if base_seconds is None else base_seconds + offset_seconds


@lru_cache(16384)
def _parse_date(text: str, is_day_first: bool) -> float | None:
    import dateparser

    parsed_datetime = dateparser.parse(
        text.replace(". m.", "m"),  # Spanish "p. m."
        settings={
            "DATE_ORDER": "DMY" if is_day_first else "MDY",
            "REQUIRE_PARTS": ["month", "year"],
            "PREFER_DAY_OF_MONTH": "first",
            "PARSERS": ["absolute-time"],
        },
    )
    return None if parsed_datetime is None else parsed_datetime.replace(tzinfo=UTC).timestamp()
