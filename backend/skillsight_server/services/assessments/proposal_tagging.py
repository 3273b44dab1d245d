"""Converts a tagging to the draft of a Q-matrix estimation, and the estimate to a proposed tagging."""

import secrets
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from skillsight.data import Dataset
from skillsight.errors import InputError
from skillsight.estimation.q_matrix.options import DEFAULT_CONFIDENCE, EstimateQOptions
from skillsight.estimation.q_matrix.plan import QPlan, plan_q_estimation
from skillsight.reading.q_draft import QDraft
from skillsight.results.q_estimate import QEstimate
from skillsight_server.services.assessments.tagging import Row, Skill, Tagging


class ProposalOptions(EstimateQOptions):
    tags: Literal["keep", "correct", "ignore"] = Field(
        default="keep",
        description="What becomes of the tagged questions: kept as they are, corrected where the answers "
        "disagree, or ignored. Untagged questions are always estimated.",
    )

    @model_validator(mode="after")
    def _require_correctable_tags(self) -> Self:
        if self.confidence is not None and self.tags != "correct":
            raise ValueError('confidence applies only when tags is "correct"')
        return self


def plan_proposal(data: Dataset, tagging: Tagging, options: ProposalOptions) -> QPlan:
    """The draft includes only the skills that an item requires, since unused skills are unidentified."""
    if options.tags == "ignore":
        return plan_q_estimation(data, None, options)
    skill_names = [skill.name for skill in tagging.skills]
    required_skills = _map_required_skills(tagging)
    used_names = tuple(
        name
        for name in skill_names
        if any(name in required_names for required_names in required_skills.values())
    )
    if not used_names:
        return plan_q_estimation(data, None, options.model_copy(update={"confidence": None}), skill_names)
    entries = np.array(
        [
            [name in required_skills[item] if required_skills[item] else np.nan for name in used_names]
            for item in data.q.items
        ],
        float,
    )
    if min(options.skills or [len(used_names)]) < len(used_names):
        raise InputError(
            f"You have ticked {len(used_names)} skills. Ask for at least as many, or start afresh."
        )
    has_additional_skills = max(options.skills or [0]) > len(used_names)
    if options.tags == "keep" and not has_additional_skills and not np.isnan(entries).any():
        raise InputError(
            "Every question is tagged already. Have the ticks corrected, or ask for more skills."
        )
    confidence = 1.0 if options.tags == "keep" else options.confidence or DEFAULT_CONFIDENCE
    draft_options = options.model_copy(update={"confidence": confidence})
    return plan_q_estimation(data, QDraft(used_names, entries), draft_options, skill_names)


def build_proposed_tagging(estimate: QEstimate, tagging: Tagging, options: ProposalOptions) -> Tagging:
    """Preserves steps and testlets and, unless tags are ignored, skill metadata, levels and strategies."""
    if options.tags == "ignore":
        tagging = tag_all_rows(tagging, [])
    skills = {skill.name: skill for skill in tagging.skills}
    for name in estimate.skills:
        # A random id prevents a match with a replaced skill of the same name.
        skills.setdefault(name, Skill(name=name, id=secrets.token_hex(8)))
    previous_skills = _map_required_skills(tagging)
    estimated_skills = {
        item: [name for name, entry in zip(estimate.skills, entries, strict=True) if entry]
        for item, entries in zip(estimate.items, estimate.entries, strict=True)
    }

    def update_row(row: Row) -> Row:
        required_names = estimated_skills[row.item]
        levels = {
            name: row.needs.get(name, 1)
            for name in required_names
            if name in row.needs or name not in previous_skills[row.item]
        }
        return row.model_copy(update={"needs": levels or dict.fromkeys(required_names, 1)})

    return Tagging(skills=list(skills.values()), rows=list(map(update_row, tagging.rows)), revision=0)


def list_changed_entries(current_tagging: Tagging, proposed_tagging: Tagging) -> list[tuple[str, str, bool]]:
    """Return (item, skill name, is required) for each changed entry of a tagged item and shared skill."""
    current_names = {skill.id: skill.name for skill in current_tagging.skills}
    current_skills = _map_required_skills(current_tagging)
    return [
        (item, skill.name, skill.name in required_names)
        for item, required_names in _map_required_skills(proposed_tagging).items()
        for skill in proposed_tagging.skills
        if current_skills[item]
        and skill.id in current_names
        and (skill.name in required_names) != (current_names[skill.id] in current_skills[item])
    ]


def tag_all_rows(tagging: Tagging, skill_names: list[str]) -> Tagging:
    """A tagging with one row for each item step of `tagging`, which requires exactly `skill_names`."""
    row_updates = {"needs": dict.fromkeys(skill_names, 1), "strategy": None}
    rows = {(row.item, row.step): row.model_copy(update=row_updates) for row in tagging.rows}
    return Tagging(skills=[Skill(name=name) for name in skill_names], rows=list(rows.values()))


def _map_required_skills(tagging: Tagging) -> dict[str, set[str]]:
    """Map each item to the skills that its rows require."""
    return {
        item: {name for row in rows for name in row.needs}
        for item, rows in tagging.group_rows_by_item().items()
    }
