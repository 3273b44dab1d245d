"""Filters notices with statistical terms from the pages for teachers and students."""

import re
from collections.abc import Iterable

_STATISTICAL_TERM_PATTERN = re.compile(
    r"\b(occasions?|anchor\w*|(re)?fit(s|ted|ting)?|converge\w*|deviance)\b", re.IGNORECASE
)


def select_teacher_notices(notices: Iterable[str]) -> list[str]:
    """The `notices` with no statistical term. Stored notices have no audience field to filter by."""
    return [notice for notice in notices if not _STATISTICAL_TERM_PATTERN.search(notice)]
