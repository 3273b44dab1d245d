"""Creates the built-in example assessments."""

from collections.abc import Mapping
from typing import Literal

from skillsight.options import FitOptions
from skillsight.reading import example, parse_upload
from skillsight.reading.example import SkillDescription
from skillsight.reading.example_term import simulate_example_term
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, User
from skillsight_server.services.assessments import fits, quizzes, skills
from skillsight_server.services.assessments.tagging import Tagging

ExampleKind = Literal["quiz", "term"]


def create_example_assessment(db: Session, user: User, example_kind: ExampleKind = "quiz") -> Fit:
    """Create a tagged assessment from simulated data, and enqueue its fit."""
    create_assessment = _create_term if example_kind == "term" else _create_quiz
    return fits.enqueue_fit(db, user, create_assessment(db, user), FitOptions())


def _create_quiz(db: Session, user: User) -> Assessment:
    example_quiz = example()
    db.add(assessment := Assessment(owner=user, name=example_quiz.title))
    quizzes.add_quiz(assessment, parse_upload(example_quiz.file))
    quizzes.rebuild_previews_and_index(assessment)
    _save_tagging(assessment, Tagging.from_q_matrix(example_quiz.q), example_quiz.skills)
    return assessment


def _create_term(db: Session, user: User) -> Assessment:
    term = simulate_example_term()
    data = term.data
    db.add(assessment := Assessment(owner=user, name=term.title))
    for index, (name, date) in enumerate(zip(data.occasions, data.occasion_dates, strict=True)):
        quiz = quizzes.add_quiz(assessment, parse_upload(term.build_quiz_file(index)), name)
        quiz.date = date.isoformat() if date else None
        quiz.matches = quizzes.Matches().model_dump() if index else None
        if index == 0:  # `add_quiz` reads the preview of the first quiz.
            quizzes.rebuild_previews_and_index(assessment)
    quizzes.rebuild_previews_and_index(assessment)
    source_items = {
        item_map[question_name]: item
        for item_map, question_names in zip(
            quizzes.map_item_names(assessment), data.question_names, strict=True
        )
        for item, question_name in question_names.items()
    }
    _save_tagging(assessment, Tagging.from_q_matrix(data.q).select_items(source_items), term.skills)
    return assessment


def _save_tagging(
    assessment: Assessment, tagging: Tagging, descriptions: Mapping[str, SkillDescription]
) -> None:
    for skill in tagging.skills:
        skill.description, skill.next_step = descriptions[skill.name]
    skills.save_tagging(assessment, tagging)
