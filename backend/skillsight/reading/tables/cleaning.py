"""Removes whitespace, control characters and spreadsheet escapes from cells."""

import re
import unicodedata

from skillsight.reading.column import Column

_CONTROLS = [*range(1, 9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F)]
_INVISIBLE = dict.fromkeys([*_CONTROLS, *map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff")]) | {0xA0: " "}
_TRANSLATION_TABLE = _INVISIBLE | str.maketrans("０１２３４５６７８９（）［］／", "0123456789()[]/")
_NEEDS_CLEANING_PATTERN = re.compile(
    f"[{re.escape(''.join(map(chr, _TRANSLATION_TABLE)))}]|\\0(?:[\\s\"'=]|(?<=\\s\\0))"
)


def clean_column(column: Column) -> Column:
    """Without padding, invisible characters, or the ="007" that keeps an id's zeros in Excel."""
    joined_values = "\0".join(["", *column.values, ""])
    if unicodedata.is_normalized("NFC", joined_values) and not _NEEDS_CLEANING_PATTERN.search(joined_values):
        return column
    return column.map(_clean_text)


def strip_zero_decimals(text: str) -> str:
    """Turns "1001.000" into "1001". Any other text is unchanged."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def _clean_text(text: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(_TRANSLATION_TABLE).strip()
    # The CSV parser retains a cell's quotes if a space follows the delimiter.
    quoted_match = text.endswith('"') and re.fullmatch(r'=?"([^"]*)"', text)
    if quoted_match:
        return quoted_match[1]
    # The apostrophe by which a spreadsheet keeps a formula or number as text.
    return text[1:] if text.startswith("'") and re.match(r"'[-=+@\d]", text) else text
