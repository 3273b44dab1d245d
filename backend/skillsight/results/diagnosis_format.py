"""The stored keys of a diagnosis."""

from collections.abc import Mapping

import numpy as np

from skillsight.results.diagnosis import Diagnosis


def serialize_diagnosis(diagnosis: Diagnosis) -> dict[str, np.ndarray]:
    arrays = {
        "mastery": diagnosis.mastery,
        "profile": diagnosis.profile,
        "profile_chance": diagnosis.profile_probability,
        "assessed": diagnosis.is_assessed,
        "measured": diagnosis.is_identified,
        "levels": diagnosis.levels,
        "strategies": diagnosis.strategies,
        "kept": diagnosis.strategy_choice,
        "gained": diagnosis.gained,
        "lost": diagnosis.lost,
    }
    return {key: array for key, array in arrays.items() if array is not None}


def deserialize_diagnosis(arrays: Mapping[str, np.ndarray]) -> Diagnosis:
    return Diagnosis(
        mastery=arrays["mastery"],
        profile=arrays["profile"],
        profile_probability=arrays["profile_chance"],
        is_assessed=arrays["assessed"],
        is_identified=arrays["measured"],
        levels=arrays.get("levels"),
        strategies=arrays.get("strategies"),
        strategy_choice=arrays.get("kept"),
        gained=arrays.get("gained"),
        lost=arrays.get("lost"),
    )
