"""Notices to the user about the data and the fit. None of them identifies a student."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from skillsight.data import MISSING, Dataset
from skillsight.data.covariates import count_blanks
from skillsight.errors import format_list
from skillsight.formatting import format_count
from skillsight.model import Model, Parameters
from skillsight.model.structural import TransitionStructure

# With fewer students, maximum likelihood gives overconfident mastery probabilities.
_MIN_STUDENTS = 100
_MIN_STUDENTS_PER_COEFFICIENT = 2
_MONOTONICITY_TOLERANCE = 0.01


def describe_empty_rows(data: Dataset) -> Iterator[str]:
    answered_row_counts = np.bincount(data.student_index, data.responses.max(1) != MISSING)
    if empty_count := int(np.count_nonzero(answered_row_counts == 0)):
        subject = "One student" if empty_count == 1 else f"{empty_count:,} students"
        yield f"{subject} answered nothing, so there is no evidence on them."


def describe_blank_covariates(model: Model, data: Dataset) -> Iterator[str]:
    for covariate in model.covariates:
        if blank_count := count_blanks(data, covariate.column):
            yield (
                f"The covariate {covariate.column} is blank for {format_count(blank_count, 'student')}. "
                "A blank counts as the average of the fitted students."
            )


def describe_uninformative_items(data: Dataset) -> Iterator[str]:
    names = np.array([item_step.name for item_step in data.q.item_steps], object)
    has_correct = (data.responses == 1).any(0)
    has_incorrect = (data.responses == 0).any(0)
    for mask, template in [
        (has_correct & ~has_incorrect, "Everyone got {} right, which says nothing of who has a skill."),
        (has_incorrect & ~has_correct, "Nobody got {} right, which says nothing of who has a skill."),
        (~has_correct & ~has_incorrect, "Nobody answered {}, so its parameters do not come from the data."),
    ]:
        if mask.any():
            yield template.format(format_list(names[mask]))


def describe_unused_skills(data: Dataset) -> Iterator[str]:
    if unused_skills := list(compress(data.q.skills, ~data.q.required_levels.any(0))):
        yield f"No item needs {format_list(unused_skills)}, so it is not assessed."


def describe_unlinked_occasions(model: Model, data: Dataset) -> Iterator[str]:
    """The transition structure links the occasions by the students' skills and the items' common priors."""
    if isinstance(model.structure, TransitionStructure):
        return
    if not (is_linked := data.linked_occasions).all():
        names = np.array(data.occasions, object)
        yield (
            f"No anchors tie {format_list(names[~is_linked])} to {format_list(names[is_linked])}: they have "
            "no question in common. A change in mastery may only mean that the questions were easier or "
            "harder. Repeat a few questions to measure growth."
        )


def describe_merged_profiles(model: Model) -> Iterator[str]:
    if (model.has_exact_likelihood or model.covariates) and model.classes.class_count < len(
        model.classes.profiles
    ):
        yield (
            f"These items sort the {len(model.classes.profiles):,} possible profiles into only "
            f"{model.classes.class_count:,} that can be told apart, "
            "so some skills are not measured for some students."
        )


def describe_nonmonotone_items(model: Model, point: Parameters) -> Iterator[str]:
    if model.monotone:
        return
    probabilities = model.compute_success_probabilities(point.coefficients)
    names = [
        item_model.step.name
        for item_model, group_slice in zip(model.item_models, model.latent_group_slices, strict=True)
        if np.diff(probabilities[group_slice][item_model.design.adjacent_groups]).min()
        < -_MONOTONICITY_TOLERANCE
    ]
    if names:
        yield f"On {format_list(names)}, having one more skill can lower the chance of success."


def describe_small_sample(model: Model, student_count: int) -> Iterator[str]:
    """Applies to a maximum likelihood fit."""
    if student_count < max(_MIN_STUDENTS, _MIN_STUDENTS_PER_COEFFICIENT * len(model.terms)):
        yield (
            f"With {student_count:,} students, maximum likelihood makes these probabilities look surer than "
            "they are. Leave the engine on auto for ones that allow for it."
        )


def describe_bounded_slopes(structure_records: list[dict[str, Any]]) -> Iterator[str]:
    if bounded_records := [record for record in structure_records if record["slope_at_bound"]]:
        skills = format_list(dict.fromkeys(record["skill"] for record in bounded_records))
        yield (
            f"For {skills}, the slope on general ability stopped at its bound of "
            f"{bounded_records[0]['slope']:.0f}. "
            "That slope and its difficulty are not estimates, so do not interpret their size."
        )
