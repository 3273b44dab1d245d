"""Redaction of the notices that quote an uploaded file's free text."""

import re
from collections.abc import Iterable, Sequence

from skillsight_server.services.identity.aliases import StudentRecord, normalize_name

# A note can name a student by a first name or initials, and is stored truncated, so every note is redacted.
_NOTE = re.compile(r"(Left out (?:above the headings|below the table|as summaries or notes)): .*", re.DOTALL)
_QUOTATION = re.compile(r'".*"', re.DOTALL)


def redact_notices(notices: Iterable[str], student_records: Sequence[StudentRecord]) -> tuple[str, ...]:
    """Return `notices` without the text of notes, and without any quoted alias of `student_records`."""
    aliases = {
        alias for record in student_records for alias in (record.name, *record.ids) if not alias.isdigit()
    }
    alias_words = [words for alias in aliases if (words := set(normalize_name(alias).split()))]

    def redact_quotation(match: re.Match[str]) -> str:
        words = set(normalize_name(match[0]).split())
        return '"…"' if any(alias <= words for alias in alias_words) else match[0]

    return tuple(
        _QUOTATION.sub(redact_quotation, _NOTE.sub(r"\1: text that was deleted with a student.", notice))
        for notice in notices
    )
