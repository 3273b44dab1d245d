"""The students' profiles from the options `profiles` and `shares`."""

from typing import Any

import numpy as np

from skillsight.errors import InputError
from skillsight.model import Model
from skillsight.model.attributes import STRATEGY

_PROPORTION_SUM_TOLERANCE = 0.001


def read_levels(model: Model, profiles: Any) -> np.ndarray:
    """[row, skill] from an array, or from a data frame with a column for each skill."""
    skills = list(model.q.skills)
    if set(skills) <= set(getattr(profiles, "columns", ())):
        profiles = profiles[skills]
    occasion_count = len(model.structure.occasions) or 1
    try:
        levels = np.asarray(profiles, float)
    except TypeError, ValueError:
        levels = np.empty(0)
    if levels.shape[1:] != (len(skills),) or not len(levels) or len(levels) % occasion_count:
        raise InputError(
            f"Option profiles: give numbers in a column for each of the {len(skills)} skills, and a row for "
            "each student. Over occasions, a student has one row for each occasion, consecutively."
        )
    _validate_levels(model, levels, "profiles")
    return levels


def sample_levels(
    model: Model, shares: dict[str, float], student_count: int, rng: np.random.Generator
) -> np.ndarray:
    """[row, skill], with a student's occasions in consecutive rows."""
    proportions = np.array(list(shares.values()))
    if abs(proportions.sum() - 1) > _PROPORTION_SUM_TOLERANCE:
        raise InputError(f"Option shares: they add up to {proportions.sum():.4g}, and must add up to 1.")
    sequences = np.array([_parse_sequence(model, label) for label in shares])
    skill_count = len(model.q.skills)
    _validate_levels(model, sequences.reshape(-1, skill_count), "shares")
    return rng.choice(sequences, student_count, p=proportions / proportions.sum()).reshape(-1, skill_count)


def replace_skills(model: Model, profiles: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """bool [row, attribute] with the `levels` [row, skill], and the kept strategies of `profiles`."""
    attributes = model.attributes
    is_strategy = attributes.skill == STRATEGY
    return np.where(
        is_strategy, profiles, levels[:, np.where(is_strategy, 0, attributes.skill)] >= attributes.level
    )


def _parse_sequence(model: Model, label: str) -> list[list[int]]:
    """[occasion][skill] from a label such as "101" or "100 to 110"."""
    profiles = [text.split(".") if "." in text else list(text) for text in label.split(" to ")]
    skill_count = len(model.q.skills)
    occasion_count = len(model.structure.occasions) or 1
    is_valid = all(len(levels) == skill_count and all(map(str.isdecimal, levels)) for levels in profiles)
    if not is_valid or len(profiles) != occasion_count:
        example_label = " to ".join(["0" * skill_count] * occasion_count)
        raise InputError(
            f"Option shares: {label!r} is not a profile. Write a digit for each skill: {example_label!r}."
        )
    return [list(map(int, levels)) for levels in profiles]


def _validate_levels(model: Model, levels: np.ndarray, option_name: str) -> None:
    for name, skill_levels, column in zip(model.q.skills, model.q.levels, levels.T, strict=True):
        if not np.isin(column, skill_levels).all():
            raise InputError(
                f"Option {option_name}: the levels of the skill {name} are {list(skill_levels)}."
            )
    profiles = replace_skills(model, np.zeros(1, bool), levels)
    if (is_invalid := (profiles & ~model.attributes.has_prerequisites(profiles)).any(1)).any():
        profile = levels[is_invalid.argmax()].astype(int).tolist()
        raise InputError(f"Option {option_name}: the profile {profile} has a skill without its prerequisite.")
