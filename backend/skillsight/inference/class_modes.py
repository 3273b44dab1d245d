"""The most probable profile of each row, from an exact posterior over latent classes."""

from typing import NamedTuple

import numpy as np

from skillsight.inference.person_posterior import TIE
from skillsight.model.latent_classes import LatentClasses

# A probability of at least this fraction of the maximum is tied with it.
_TIE_RATIO = 1 - 1e-9


class ClassModes(NamedTuple):
    """The most probable profiles within each class, for one group of students.

    probability     [class] P(mode | class)
    has_mastery     bool [class, attribute]: some mode masters the attribute
    has_nonmastery  bool [class, attribute]: some mode does not
    """

    probability: np.ndarray
    has_mastery: np.ndarray
    has_nonmastery: np.ndarray


def find_class_modes(classes: LatentClasses, within_class_proportions: np.ndarray) -> ClassModes:
    """`within_class_proportions` is P(profile | class) [profile]."""
    mode_probability = np.zeros(classes.class_count)
    np.maximum.at(mode_probability, classes.class_index, within_class_proportions)
    is_mode = (within_class_proportions >= mode_probability[classes.class_index] * _TIE_RATIO).astype(int)
    return ClassModes(
        probability=mode_probability,
        has_mastery=classes.sum_by_class(is_mode * classes.profiles.T).T > 0,
        has_nonmastery=classes.sum_by_class(is_mode * ~classes.profiles.T).T > 0,
    )


def find_map_profiles(
    mode_posterior: np.ndarray, modes: ClassModes
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The MAP class, profile and probability of each row, from P(class's mode | responses) [row, class]."""
    map_class = mode_posterior.argmax(1)
    map_probability = mode_posterior[np.arange(len(map_class)), map_class]
    has_mastery = modes.has_mastery[map_class]
    has_nonmastery = modes.has_nonmastery[map_class]
    is_maximal = mode_posterior >= map_probability[:, None] * _TIE_RATIO
    is_tied = np.count_nonzero(is_maximal, axis=1) > 1
    has_mastery[is_tied] = is_maximal[is_tied] @ modes.has_mastery
    has_nonmastery[is_tied] = is_maximal[is_tied] @ modes.has_nonmastery
    map_profile = np.where(has_mastery & has_nonmastery, np.int8(TIE), has_mastery)
    return map_class, map_profile, map_probability


def find_constant_attributes(classes: LatentClasses) -> np.ndarray:
    """bool [class, attribute]: all profiles of the class agree on the attribute."""
    mastery_counts = classes.sum_by_class(classes.profiles.T.astype(int))
    return ((mastery_counts == 0) | (mastery_counts == classes.profile_counts)).T
