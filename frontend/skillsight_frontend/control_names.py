"""Rewrites the option names in a reader's message as the labels of the page's controls.

A message names an option as "(name)", "(name=value)", "(name=a or name=b)" or "Option name:".
"""

import re

from skillsight.reading import ReadOptions

MAPPING_LABEL = "Columns and rows"
CONTROL_LABELS = {
    "columns": MAPPING_LABEL,
    "rows": MAPPING_LABEL,
    "transpose": "Swap rows and columns",
    "key": "What are the right answers?",
    "marks": "When is an answer right?",
    "maximums": "What are the full marks?",
    "missing": "Do any codes mean that a question was not taken?",
    "student_column": "Which column identifies a student?",
    "questions": "Which columns are questions?",
    "order": "In what order does each other version ask them?",
    "occasions": "In what order did the quizzes come?",
    "attempt_order": "In what order were the attempts made?",
    "same_questions": "Did every student have the same question under each number?",
    "partial": "Score on the matching questions alone",
    "tab": "Which tab has the responses?",
}
_NAMES = "|".join({*ReadOptions.model_fields, *CONTROL_LABELS})
_VALUE = r'(?:=(?:"[^"]*"|[^()"])*)?'
_OPTION_REFERENCE = re.compile(rf" \((?P<name>{_NAMES}){_VALUE}\)(?: or \((?P=name){_VALUE}\))*(?![\w\"])")
_OPTION_PREFIX = re.compile(rf"\bOption (?P<name>{_NAMES}): ")


def replace_option_names(message: str, current_option: str = "") -> str:
    """Omit references to unlabeled options and to `current_option`, whose control is beside `message`."""

    def replace_reference(match: re.Match[str]) -> str:
        label = CONTROL_LABELS.get(match["name"])
        return "" if label in (None, CONTROL_LABELS.get(current_option)) else f" under “{label}”"

    def replace_prefix(match: re.Match[str]) -> str:
        label = CONTROL_LABELS.get(match["name"])
        return f"Under “{label}”: " if label else ""

    return _OPTION_PREFIX.sub(replace_prefix, _OPTION_REFERENCE.sub(replace_reference, message))
