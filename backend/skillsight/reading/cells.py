"""Parses, compares and formats the text of a cell."""

import re
import unicodedata

_NUMBER_PATTERN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?")
_MISSING_MARKERS = {
    "",
    "-",
    "--",
    "–",
    "—",
    ".",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "null",
    "none",
    "\\n",
}
_TRUE_WORDS = (
    "true wahr vrai verdadero verdadeiro vero waar истина yes y ja oui sí correct right richtig ✓ ✔ ☑ ✅"
)
_FALSE_WORDS = "false falsch faux falso onwaar ложь no n nein nee non incorrect wrong ✗ ✘ ☐ ❌"
_POINTS_BY_WORD = dict.fromkeys(_TRUE_WORDS.split(), 1.0) | dict.fromkeys(_FALSE_WORDS.split(), 0.0)


def normalize_text(text: str) -> str:
    """The comparison form of `text`: NFKC-normalized and case-folded, with whitespace collapsed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_empty(text: str) -> bool:
    return text.casefold() in _MISSING_MARKERS


def parse_number(text: str) -> float | None:
    """A comma is parsed as a decimal separator, because scores have no thousands separator."""
    digits = normalize_text(text).replace("−", "-").removesuffix("%").rstrip()
    if not _NUMBER_PATTERN.fullmatch(digits):
        return None
    return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)


def parse_points(text: str) -> float | None:
    """A number, or 1 or 0 for a Boolean word or symbol. None for any other `text`."""
    return _POINTS_BY_WORD.get(text.casefold(), parse_number(text))


def is_same_answer(answer: str, correct_answer: str) -> bool:
    if parse_number(correct_answer) is not None:
        return parse_number(answer) == parse_number(correct_answer)
    if correct_answer.casefold() in _POINTS_BY_WORD and answer.casefold() in _POINTS_BY_WORD:
        return parse_points(answer) == parse_points(correct_answer)
    return _split_options(answer) == _split_options(correct_answer)


def _split_options(answer: str) -> list[str]:
    """The sorted options of a multiple-response `answer`, such as "A, C"."""
    answer = normalize_text(answer)
    if re.fullmatch(r"\(?[a-h]([,; ]+[a-h])*[.)]?", answer):
        return sorted(re.findall("[a-h]", answer))
    return sorted(part.strip() for part in answer.split(";"))


def format_cell(value: object) -> str:
    """The text of a workbook or data frame `value`; empty for None and NaN."""
    if isinstance(value, float):
        if value != value:
            return ""
        # 15 significant digits would merge distinct 16-digit ids.
        return f"{value:.0f}" if 1e15 <= value < 2**53 else f"{value:.15g}"
    return "" if value is None else str(value)


def quote_text(text: str, max_length: int = 40) -> str:
    """`text` in quotation marks, on one line and truncated to `max_length` characters."""
    line = " ".join(text.split())
    return f'"{line if len(line) <= max_length else line[: max_length - 1] + "…"}"'
