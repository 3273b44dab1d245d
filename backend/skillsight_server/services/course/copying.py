"""Copies a course for another term."""

from skillsight_server.database import Session
from skillsight_server.models import Assessment, User
from skillsight_server.services import audit
from skillsight_server.services.assessments import catalogue, quizzes
from skillsight_server.services.assessments.tagging import Tagging
from skillsight_server.services.course import question_bank


def copy_course(db: Session, user: User, source: Assessment, name: str) -> Assessment:
    """Create an assessment of `user` with the skills and tags of `source`, but no quizzes or students."""
    tagging = Tagging(skills=quizzes.get_tagging(source).skills, revision=1)
    db.add(
        copied_assessment := Assessment(
            owner=user, name=catalogue.validate_name(name), tagging=tagging.model_dump()
        )
    )
    question_bank.copy_bank(source, copied_assessment)
    db.flush()
    audit.record_action(db, user, "exported", source, "the skills and their ticks, to a new course")
    return copied_assessment
