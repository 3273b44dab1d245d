"""Identifies the roster columns that hold each student's section (school class) and teacher."""

import re

from skillsight.data import Dataset
from skillsight.reading.headers import infer_role

# "group" is excluded: in a study it can be an experimental condition, which reports must not disclose.
_SECTION_PATTERN = re.compile("class(e|es|room)?|sections?|period|homeroom|cohort|klasse|clase|turma|班级")
_TEACHER_PATTERN = re.compile("(class )?(teacher|instructor|tutor|lecturer)( name)?")
_MIN_MEAN_SECTION_SIZE = 8


def find_section_header(data: Dataset) -> str | None:
    """The header of the section column, which is the only roster column that reports show."""
    headers = [header for header in data.roster if any(map(_SECTION_PATTERN.fullmatch, _split_words(header)))]
    # "Class" and "SectionNames" take precedence over "Class rank" and "section_id".
    return min(headers, key=lambda header: infer_role(header) != "group", default=None)


def find_teacher_header(data: Dataset) -> str | None:
    return next(
        (header for header in data.roster if _TEACHER_PATTERN.fullmatch(" ".join(_split_words(header)))), None
    )


def find_filter_header(data: Dataset, group_column: str | None) -> str | None:
    """The section column, else the fit's `group_column`, else the first categorical roster column."""
    categorical_headers = (
        header for header, cells in data.roster.items() if cells and _is_categorical(cells)
    )
    return find_section_header(data) or (
        group_column if group_column in data.roster else next(categorical_headers, None)
    )


def format_section_header(header: str) -> str:
    """The display form of `header`, such as "Section" for Canvas's "SectionNames"."""
    words = _split_words(header) if infer_role(header) == "group" else ()
    return next(filter(_SECTION_PATTERN.fullmatch, words), header).capitalize()


def _split_words(header: str) -> list[str]:
    return re.split(r"[\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).lower())


def _is_categorical(cells: list[str]) -> bool:
    is_numeric = cells[0].replace(".", "").isdigit()
    return not is_numeric and 1 < len(set(cells)) <= len(cells) / _MIN_MEAN_SECTION_SIZE
