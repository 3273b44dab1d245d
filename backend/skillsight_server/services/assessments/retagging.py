"""Matches a quiz's questions by text when parsing it again renumbers them."""

from collections.abc import Sequence

from skillsight.reading.name_matching import match_by_text
from skillsight_server.services.assessments.previews import Question


def find_previous_names(
    previous_questions: Sequence[Question], current_questions: Sequence[Question]
) -> dict[str, str] | None:
    """The previous name of each current question that has one, or None if no question was renumbered."""
    previous_names = match_by_text(
        *(
            {question.item: question.label for question in questions}
            for questions in (current_questions, previous_questions)
        )
    )
    return (
        previous_names
        if any(name != previous_name for name, previous_name in previous_names.items())
        else None
    )
