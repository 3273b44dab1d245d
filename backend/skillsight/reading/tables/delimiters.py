"""The delimiter and column count of delimited text.

csv.Sniffer cannot do this: it fails on a short table with a title or a footnote.
"""

import re
from collections import Counter
from typing import NamedTuple

from skillsight.reading.cells import is_empty, parse_number, parse_points

SPACE = " "
_DELIMITERS = "\t;|,"  # In order of precedence: a comma is the likeliest to occur inside a cell.
_SAMPLE_CHARACTER_COUNT = 1_000_000
_SAMPLE_LINE_COUNT = 50
_QUOTED_CELL_PATTERN = re.compile(r'(?<![^\s,;|=])"[^"]*+(?:""[^"]*+)*+"')
_NUMBERED_NAME_PATTERN = re.compile(r"^[^\W\d]+ \d+(?=\t)")  # such as "Student 1"


class Dialect(NamedTuple):
    """`column_count` is that of most rows."""

    delimiter: str
    column_count: int


def detect_dialect(text: str) -> Dialect:
    """The delimiter that splits the most lines into the same number of cells."""
    leading_text = _QUOTED_CELL_PATTERN.sub("x", text[:_SAMPLE_CHARACTER_COUNT]).replace("\r", "\n")
    lines = [line for line in re.split(r"\n+", leading_text, maxsplit=_SAMPLE_LINE_COUNT) if line.strip()]
    lines = lines[:_SAMPLE_LINE_COUNT]
    histograms = {
        delimiter: Counter(line.count(delimiter) + 1 for line in lines if delimiter in line)
        for delimiter in _DELIMITERS
    }
    # Pasted rows can differ in length, since trailing tabs are often trimmed.
    if histograms["\t"].total() > len(lines) / 2:
        if sum(map(_mixes_tabs_and_spaces, lines)) <= len(lines) / 2:
            return Dialect("\t", _get_mode(histograms["\t"]))
        histograms["\t"].clear()
    if all(histogram.total() <= len(lines) / 2 for histogram in histograms.values()):
        scored_rows = [cells for cells in map(str.split, lines) if sum(map(_is_response, cells)) > 1]
        if len(scored_rows) >= len(lines) / 2 > 0:
            return Dialect(SPACE, _get_mode(Counter(map(len, scored_rows))))
    delimiter = max(_DELIMITERS, key=lambda delimiter: max(histograms[delimiter].values(), default=0))
    return Dialect(delimiter, _get_mode(histograms[delimiter])) if histograms[delimiter] else Dialect(",", 1)


def _get_mode(histogram: Counter[int]) -> int:
    return max(histogram, key=lambda column_count: (histogram[column_count], column_count))


def _mixes_tabs_and_spaces(line: str) -> bool:
    """Whether `line` is an id and numbers, some of which only spaces separate."""
    cells = _NUMBERED_NAME_PATTERN.sub("name", line).split()
    has_numbers_only = all(is_empty(cell) or parse_number(cell) is not None for cell in cells[1:])
    return has_numbers_only and len(cells) > line.count("\t") + 1


def _is_response(cell: str) -> bool:
    return len(cell) == 1 or is_empty(cell) or parse_points(cell) is not None
