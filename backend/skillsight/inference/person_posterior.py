"""The summary of the posterior of each row's attributes."""

from typing import NamedTuple

import numpy as np

TIE = -1
JOINT_DRAW_COUNT = 256
_MIN_JOINT_DRAWS = 32


class StudentTrajectories(NamedTuple):
    """The posterior on every occasion of the model, including those on which a student has no row.

    mastery       [student, occasion, attribute]
    gained, lost  [student, attribute] P(a change from the student's first assessment of the attribute's
                  skill to the last occasion of the data)
    joint_draws   uint8 [student, attribute, byte] on that last occasion, as in `PersonPosterior`
    """

    mastery: np.ndarray
    gained: np.ndarray
    lost: np.ndarray
    joint_draws: np.ndarray | None


class PersonPosterior(NamedTuple):
    """
    reported_quantities  [row, quantity] the posterior mean of `Model.compute_reported_quantities`, which
                         starts with each attribute's mastery probability
    map_profile          int8 [row, attribute] the posterior mode; TIE where equally probable modes differ
    map_probability      [row] the posterior probability of `map_profile`
    is_identified        bool [row, attribute]: flipping this attribute alone in `map_profile` changes a
                         success probability
    gained               [row, attribute] P(mastered now, and not on the student's previous occasion); NaN
                         on the student's first occasion, and None unless the structure is longitudinal
    lost                 [row, attribute] P(mastered on the previous occasion, and not now), likewise
    joint_draws          uint8 [row, attribute, byte] from `pack_draws`. All rows at one draw come from one
                         iteration of one chain, so a sum over any rows has its posterior distribution
    trajectories         None unless the structure has a Markov chain for each attribute
    """

    reported_quantities: np.ndarray
    map_profile: np.ndarray
    map_probability: np.ndarray
    is_identified: np.ndarray
    gained: np.ndarray | None = None
    lost: np.ndarray | None = None
    joint_draws: np.ndarray | None = None
    trajectories: StudentTrajectories | None = None


def pack_draws(is_mastered: np.ndarray) -> np.ndarray | None:
    """uint8 [..., byte] from bool [..., draw], without an incomplete last byte. None for too few draws."""
    draw_count = is_mastered.shape[-1] // 8 * 8
    return np.packbits(is_mastered[..., :draw_count], axis=-1) if draw_count >= _MIN_JOINT_DRAWS else None
