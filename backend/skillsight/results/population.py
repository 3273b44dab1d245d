"""The distribution of attribute profiles in the population, as records and tables."""

from typing import Any

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.model import Model, Parameters
from skillsight.serialization.jsonable import ColumnTable, columns_to_records, to_jsonable

_MAX_RECORDS = 256
_MAX_EXAMPLE_PROFILES = 32
_MAX_PARTIAL_MASTERY_VALUES = 100_000
_MIN_AVERAGED_DRAWS = 20


def compute_mean_profile_proportions(
    model: Model, draws: Parameters, encoded: EncodedResponses
) -> np.ndarray:
    """[group, profile] averaged over `draws` [draw]."""
    if model.has_partial_mastery:
        # This is the only cost that grows with the profile count, so the draws are limited.
        draw_count = _MAX_PARTIAL_MASTERY_VALUES // (len(model.classes.profiles) * len(model.groups))
        if draw_count < _MIN_AVERAGED_DRAWS:
            return model.structure.compute_profile_proportions(draws.map(lambda array: array.mean(0)))
        draws = draws.thin(draw_count)
    return model.structure.compute_sample_proportions(draws, encoded)


def build_profile_records(model: Model, proportions: np.ndarray) -> list[dict[str, Any]]:
    """The most frequent profiles, from `proportions` [profile]. Classes are numbered from 1."""
    profile_indices = np.argsort(-proportions, kind="stable")[:_MAX_RECORDS]
    profiles = model.classes.profiles[profile_indices]
    class_index = model.classes.class_index[profile_indices]
    columns = {
        "profile": _list_skill_levels(model, profiles),
        "share": to_jsonable(proportions[profile_indices]),
        "class": (class_index + 1).tolist(),
        "alike": model.classes.profile_counts[class_index].tolist(),
    }
    if strategies := model.space.list_kept_strategies(profiles):
        columns["strategy"] = strategies
    return columns_to_records(columns)


def build_indistinguishable_records(model: Model, proportions: np.ndarray) -> list[dict[str, Any]]:
    """The most frequent classes of several profiles. "profile" is None for a skill that varies within one."""
    classes = model.classes
    class_proportions = classes.sum_by_class(proportions)
    class_order = np.argsort(-class_proportions, kind="stable")
    records = []
    for class_index in class_order[classes.profile_counts[class_order] > 1][:_MAX_RECORDS].tolist():
        profiles = classes.profiles[classes.class_index == class_index]
        is_varying = np.ptp(model.space.compute_skill_levels(profiles), axis=0) > 0
        if is_varying.any():
            example_levels = _list_skill_levels(model, profiles[:_MAX_EXAMPLE_PROFILES])
            records.append(
                {
                    "class": class_index + 1,
                    "share": float(class_proportions[class_index]),
                    "size": len(profiles),
                    "profile": [
                        None if is_varying[skill] else level for skill, level in enumerate(example_levels[0])
                    ],
                    "profiles": example_levels,
                }
            )
    return records


def build_profile_table(model: Model, proportions: np.ndarray) -> ColumnTable:
    """A row for every profile, from `proportions` [group, profile]."""
    levels = model.space.compute_skill_levels(model.classes.profiles)
    table: ColumnTable = {
        f"{name} level": levels[:, skill]
        for skill, name in enumerate(model.q.skills)
        if skill in model.attributes.skill
    }
    if strategies := model.space.list_kept_strategies(model.classes.profiles):
        table["strategy"] = strategies
    table["class"] = model.classes.class_index + 1
    return table | {f"share {name}".strip(): proportions[group] for group, name in enumerate(model.groups)}


def _list_skill_levels(model: Model, profiles: np.ndarray) -> list[list[int | None]]:
    """[profile][skill], with None for a skill that no item requires."""
    is_required = model.q.required_levels.any(0)
    return np.where(is_required, model.space.compute_skill_levels(profiles), np.array(None)).tolist()
