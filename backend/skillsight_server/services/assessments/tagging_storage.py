"""Converts between the editable `Tagging` and the stored `Assessment.tagging`.

The stored value also has the rows of columns that are currently not read as questions, so a change of the
key or import options never erases tags. Skill ids preserve those rows when a skill is renamed.
"""

import secrets
from collections.abc import Collection

from skillsight_server.models import Assessment
from skillsight_server.services.assessments.tagging import Skill, Tagging


def load_tagging(assessment: Assessment) -> Tagging:
    """Every stored row. A skill stored by version 0.1.0 has its name as its id."""
    tagging = Tagging.model_validate(assessment.tagging or {"revision": 0})
    for skill in tagging.skills:
        skill.id = skill.id or skill.name
    return tagging


def store_tagging(assessment: Assessment, tagging: Tagging, items: Collection[str]) -> None:
    """Store the next revision. `tagging` replaces the rows of `items`; the other stored rows are retained."""
    previous_tagging = load_tagging(assessment)
    skills_by_id = {skill.id: skill for skill in tagging.skills}
    skills_by_old_name = {
        skill.name: skills_by_id[skill.id] for skill in previous_tagging.skills if skill.id in skills_by_id
    }
    retained_rows = [row for row in previous_tagging.rows if row.item not in items]
    for row in retained_rows:
        row.needs = {
            skills_by_old_name[name].name: min(level, skills_by_old_name[name].levels)
            for name, level in row.needs.items()
            if name in skills_by_old_name
        }
    changes = {"rows": tagging.rows + retained_rows, "revision": (previous_tagging.revision or 0) + 1}
    assessment.tagging = tagging.model_copy(update=changes).model_dump()


def assign_skill_ids(skills: list[Skill], previous_skills: list[Skill]) -> None:
    """Set each unique `skill.id`: its current id, the previous id for its name, its name, or a token."""
    previous_ids = {skill.name.casefold(): skill.id for skill in previous_skills}
    ids_by_index: dict[int, str] = {}
    for candidate_ids in (
        [skill.id for skill in skills],
        [previous_ids.get(skill.name.casefold()) for skill in skills],
        [skill.name for skill in skills],
    ):
        for index, candidate_id in enumerate(candidate_ids):
            if candidate_id and candidate_id not in ids_by_index.values():
                ids_by_index.setdefault(index, candidate_id)
    for index, skill in enumerate(skills):
        skill.id = ids_by_index.get(index) or secrets.token_hex(8)
