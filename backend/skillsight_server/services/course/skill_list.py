"""Imports and reorders the skills of a locked assessment."""

from collections.abc import Sequence

from skillsight.errors import InputError
from skillsight.formatting import format_count
from skillsight.reading import limits
from skillsight.reading.cells import normalize_text
from skillsight.reading.skill_file import SkillFile
from skillsight_server.database import Session
from skillsight_server.errors import Conflict
from skillsight_server.models import Assessment, User
from skillsight_server.services import audit
from skillsight_server.services.assessments import quizzes, skills
from skillsight_server.services.assessments.tagging import Skill


def import_skills(db: Session, user: User, assessment: Assessment, skill_file: SkillFile) -> None:
    """Add the file's skills and update those of the same name. A blank cell changes nothing.

    The skills in `skill_file` are sorted into its row order. No tag or skill is removed.
    """
    tagging = quizzes.get_tagging(assessment)
    skills_by_name = {normalize_text(skill.name): skill for skill in tagging.skills}
    previous_count = len(tagging.skills)
    imported_skills = {}
    for row in skill_file.rows:
        key = normalize_text(row.name)
        if key not in skills_by_name:
            skills_by_name[key] = Skill(name=row.name)
            tagging.skills.append(skills_by_name[key])
        skill = imported_skills[key] = skills_by_name[key]
        skill.description = row.description or skill.description
        skill.next_step = row.next_step or skill.next_step
    limits.check_limit(
        "The merged list of skills", len(tagging.skills), limits.MAX_SKILLS, "skills", "Delete some first."
    )
    imported_names = {skill.name for skill in imported_skills.values()}
    ordered_skills = iter(imported_skills.values())
    tagging.skills = [
        next(ordered_skills) if skill.name in imported_names else skill for skill in tagging.skills
    ]
    added_count = len(tagging.skills) - previous_count
    notice = f"The file has {format_count(len(imported_skills), 'skill')}, {added_count} of them new."
    skills.save_tagging(assessment, tagging, [notice, *skill_file.notices])
    audit.record_action(db, user, "changed", assessment, "the skills, from a file")


def reorder_skills(assessment: Assessment, skill_names: Sequence[str]) -> None:
    """Raises Conflict unless `skill_names` has each current skill once."""
    tagging = quizzes.get_tagging(assessment)
    skills_by_name = {skill.name: skill for skill in tagging.skills}
    if sorted(skill_names) != sorted(skills_by_name):
        raise Conflict(
            "The order must name each skill once. The skills may have changed, so look at them again."
        )
    tagging.skills = [skills_by_name[skill_name] for skill_name in skill_names]
    skills.save_tagging(assessment, tagging)


def move_skill(assessment: Assessment, name: str, position: int) -> None:
    """Move the skill `name` to `position`, from 1."""
    skill_names = [skill.name for skill in quizzes.get_tagging(assessment).skills]
    if name not in skill_names or not 1 <= position <= len(skill_names):
        raise InputError("The skills have changed since you opened this page. Try again.")
    skill_names.remove(name)
    skill_names.insert(position - 1, name)
    reorder_skills(assessment, skill_names)
