"""Skips the steps of adding a quiz that require no user input."""

import re
from typing import Any, Literal

from skillsight.errors import InputError
from skillsight.reading import Upload
from skillsight.reading.file_alignment import compute_file_digest, list_files
from skillsight.reading.headers import IDENTITY_ROLES
from skillsight.reading.name_matching import match_by_text, match_names
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Quiz
from skillsight_server.services.assessments import quiz_editing, quizzes, skills
from skillsight_server.services.assessments.quiz_uploads import get_file_digests
from skillsight_server.services.assessments.quizzes import Matches
from skillsight_server.services.delegation import delegate_write

type Step = Literal["responses", "matches", "skills"]

# A shorter text, such as "Solve for x" or "Question 1", does not identify a question.
MIN_ANCHOR_TOKENS = 4
_INHERITED_OPTIONS = ("marks", "skipped", "blanks", "absent")


def check_not_uploaded(assessment: Assessment, upload: Upload) -> None:
    """Raise InputError if a quiz of `assessment` has a file of `upload` already."""
    for parsed_file in list_files(upload):
        digest = compute_file_digest(parsed_file)
        if quiz := next((quiz for quiz in assessment.quizzes if digest in get_file_digests(quiz)), None):
            raise InputError(
                f"{parsed_file.source} has been added already, as {quiz.name}. Choose another file."
            )


def inherit_import_options(assessment: Assessment, upload: Upload) -> dict[str, Any]:
    """The scoring policy and student column of the latest quiz with the layout of `upload`."""
    parsed_file = list_files(upload)[0]
    quiz = next(
        (quiz for quiz in reversed(assessment.quizzes) if quiz.preview["layout"] == parsed_file.layout), None
    )
    if quiz is None:
        return {}
    import_options = {name: quiz.choices[name] for name in _INHERITED_OPTIONS if name in quiz.choices}
    if (student_column := quiz.choices.get("student_column")) in [
        source_column.name for source_column in parsed_file.find_source_columns(*IDENTITY_ROLES)
    ]:
        import_options["student_column"] = student_column
    return import_options


def advance_quiz(db: Session, assessment: Assessment, quiz: Quiz) -> Step:
    """Return the first step at which `quiz` requires user input. Confirms unambiguous matches."""
    # A stored `repeats` predates the newest file, and would merge its students with equal names.
    rechecked_keys = {"repeats"} & quiz.choices.keys()
    if any(prompt.asks or prompt.key in rechecked_keys for prompt in quizzes.get_preview(quiz).decisions):
        return "responses"
    return advance_matches(db, assessment, quiz)


def advance_matches(db: Session, assessment: Assessment, quiz: Quiz) -> Step:
    """Return the first step after the preview at which `quiz` requires user input."""
    overlap = quizzes.get_preview(quiz).overlap
    if overlap is None:
        return "skills"
    paired_students = quizzes.get_matches(quiz).students
    if overlap.more_namesakes or any(
        name_match.student not in paired_students for name_match in overlap.namesakes
    ):
        return "matches"
    if quiz.matches is None:
        matches = skills.propose_matches(assessment, quiz, by_name=False)
        if not _are_matches_unambiguous(assessment, quiz, matches):
            return "matches"
        confirm_matches_and_reorder(db, assessment, quiz, matches)
    return "skills"


@delegate_write()
def confirm_matches_and_reorder(db: Session, assessment: Assessment, quiz: Quiz, matches: Matches) -> None:
    quizzes.confirm_matches(assessment, quiz, matches)
    quiz_editing.move_to_date(db, assessment, quiz)


def list_merge_targets(assessment: Assessment, quiz: Quiz) -> list[Quiz]:
    """Return the earlier quizzes, latest first, that contain at least half of the questions of `quiz`."""
    question_texts = get_question_texts(quiz)
    return [
        earlier_quiz
        for earlier_quiz in reversed(assessment.quizzes[: quiz.position])
        if 2 * len(match_by_text(question_texts, get_question_texts(earlier_quiz))) >= len(question_texts)
    ]


def has_other_students(quiz: Quiz) -> bool:
    """Whether most students of `quiz` are absent from the preceding quiz, e.g. for another section."""
    overlap = quizzes.get_preview(quiz).overlap
    if overlap is None or overlap.in_previous_quiz is None:
        return False
    return 2 * (overlap.in_previous_quiz + len(overlap.namesakes)) < quiz.students


def is_distinctive_text(text: str) -> bool:
    return len(re.findall(r"\w+|[-+×÷*/=<>]", text)) >= MIN_ANCHOR_TOKENS


def get_question_texts(quiz: Quiz) -> dict[str, str | None]:
    return {question["item"]: question["label"] for question in quiz.preview["questions"]}


def _are_matches_unambiguous(assessment: Assessment, quiz: Quiz, matches: Matches) -> bool:
    overlap = quizzes.get_preview(quiz).overlap
    assert overlap
    if not overlap.matched or (has_other_students(quiz) and list_merge_targets(assessment, quiz)):
        return False
    question_texts = get_question_texts(quiz)
    # A majority of anchors is ambiguous: a retest, another section, or equal stems with different images.
    if 2 * len(matches.anchors) > len(question_texts):
        return False
    if not all(is_distinctive_text(question_texts[item] or "") for item in matches.anchors):
        return False
    is_numbered = len(
        match_names(question_texts, dict.fromkeys(map(str, range(1, len(question_texts) + 1))))
    ) == len(question_texts)
    earlier_quizzes = assessment.quizzes[: quiz.position]
    return is_numbered or all(
        get_question_texts(earlier_quiz) != question_texts for earlier_quiz in earlier_quizzes
    )
