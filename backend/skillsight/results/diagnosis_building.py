"""Aggregates the posterior of attributes into a diagnosis by skill."""

import numpy as np

from skillsight import inference
from skillsight.data import MISSING
from skillsight.model import Model
from skillsight.model.attributes import STRATEGY
from skillsight.results.diagnosis import Diagnosis


def build_diagnosis(model: Model, posterior: inference.PersonPosterior, responses: np.ndarray) -> Diagnosis:
    """`responses` is [row, item_step]."""
    attributes = model.attributes
    quantities = posterior.reported_quantities
    skill_count = len(model.q.skills)
    shape = (len(responses), skill_count)
    attributes_by_skill = {
        skill: np.flatnonzero(attributes.skill == skill)
        for skill in range(skill_count)
        if skill in attributes.skill
    }
    max_level_count = max(map(len, attributes_by_skill.values()))
    levels = np.zeros((*shape, max_level_count + 1)) if max_level_count > 1 else None
    profile = np.full(shape, inference.TIE, np.int8)
    is_identified = np.zeros(shape, bool)
    is_assessed = np.zeros(shape, bool)
    is_answered = responses != MISSING
    for skill, attribute_indices in attributes_by_skill.items():
        map_attributes = posterior.map_profile[:, attribute_indices]
        is_tied = (map_attributes == inference.TIE).any(1)
        map_level = (map_attributes * attributes.level[attribute_indices]).max(1)
        profile[:, skill] = np.where(is_tied, inference.TIE, map_level)
        is_identified[:, skill] = posterior.is_identified[:, attribute_indices].all(1)
        is_assessed[:, skill] = is_answered @ (model.q.required_levels[:, skill] > 0)
        if levels is not None:
            levels[:, skill, : len(attribute_indices) + 1] = _to_level_probabilities(
                quantities[:, attribute_indices]
            )

    def select_highest_level(attribute_values: np.ndarray) -> np.ndarray:
        skill_values = np.full(shape, np.nan)
        mastery_attributes = find_mastery_attributes(model)
        skill_values[:, list(mastery_attributes)] = attribute_values[:, list(mastery_attributes.values())]
        return skill_values

    strategy_quantities = quantities[:, np.flatnonzero(attributes.skill == STRATEGY)]
    has_strategy_choice = strategy_quantities.shape[1] > 0
    return Diagnosis(
        mastery=select_highest_level(quantities),
        profile=profile,
        profile_probability=posterior.map_probability,
        is_assessed=is_assessed,
        is_identified=is_identified & is_assessed,
        levels=levels,
        strategies=quantities[:, len(attributes) :] if model.q.strategies else None,
        strategy_choice=_to_level_probabilities(strategy_quantities) if has_strategy_choice else None,
        gained=None if posterior.gained is None else select_highest_level(posterior.gained),
        lost=None if posterior.lost is None else select_highest_level(posterior.lost),
    )


def find_mastery_attributes(model: Model) -> dict[int, int]:
    """The attribute of each used skill's highest level, by skill index."""
    # That attribute comes last, and overwrites those of the lower levels.
    return {
        skill: attribute
        for attribute, skill in enumerate(model.attributes.skill.tolist())
        if 0 <= skill < len(model.q.skills)
    }


def _to_level_probabilities(cumulative_probabilities: np.ndarray) -> np.ndarray:
    """P(level = k) for k = 0, …, L along the last axis, from P(level ≥ k) for k = 1, …, L."""
    return (-np.diff(cumulative_probabilities, prepend=1, append=0)).clip(min=0)
