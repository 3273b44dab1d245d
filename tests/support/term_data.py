"""Terms of weekly quizzes from shared/tools/simulate_term.py, and variations that violate its model."""

import runpy
from functools import cache

import numpy as np
from scipy.special import expit

from skillsight.data import MISSING, Dataset, QMatrix
from tests.support.shared_data import get_path


@cache
def load_term_tool():
    return runpy.run_path(str(get_path("tools", "simulate_term.py")))


def simulate_term(seed, **settings):
    return load_term_tool()["simulate_term"](seed, **settings)


def build_term_dataset(term):
    """A row for each student and week that has a response, in the order of the students."""
    week_count = term.profiles.shape[1]
    is_in_week = term.item_week == np.arange(week_count)[:, None]
    student, week = np.nonzero((term.scores >= 0) @ is_in_week.T)
    item_count, skill_count = term.q_matrix.shape
    return Dataset(
        students=[f"S{index}" for index in student],
        scores=np.where(is_in_week[week], term.scores.astype(np.int8)[student], np.int8(MISSING)),
        q=QMatrix.from_array(term.q_matrix, _list_names("I", item_count), _list_names("A", skill_count)),
        occasions=tuple(_list_names("Week ", week_count)),
        occasion=week,
    )


def resample_scores(term, rng, degrees=None, is_additive=False):
    """New responses from `degrees` [student, week, skill], which default to the profiles."""
    item_degrees = (term.profiles if degrees is None else degrees)[:, term.item_week]
    if is_additive:
        ideal_responses = (item_degrees * term.q_matrix).sum(2) / term.q_matrix.sum(1)
    else:
        ideal_responses = np.where(term.q_matrix, item_degrees, 1).prod(2)
    guess, slip = rng.uniform(0.05, 0.3, (2, len(term.q_matrix)))
    scores = rng.random(ideal_responses.shape) < guess + (1 - slip - guess) * ideal_responses
    return term._replace(scores=np.where(term.scores < 0, MISSING, scores))


def add_degrees(term, rng, temperature=1.0):
    """Model each skill as a random walk with drift. Mastery is propensity > 0, and responses use degrees."""
    student_count, week_count, skill_count = term.profiles.shape
    is_taught = term.first_week <= np.arange(week_count)[:, None]
    ability = rng.normal(size=(student_count, 1, 1))
    initial_values = (
        1.2 * ability + rng.normal(0, 0.6, skill_count) + rng.logistic(size=(student_count, 1, skill_count))
    )
    changes = rng.normal(0.15 + 0.05 * ability, 0.35, term.profiles.shape)
    propensities = initial_values + (changes * is_taught).cumsum(1)
    term = term._replace(profiles=((propensities > 0) & is_taught).astype(int))
    return resample_scores(term, rng, expit(propensities / temperature))


def reteach_skill(term, rng):
    """In the penultimate week, 70% of the nonmasters gain the first skill that the last quiz assesses."""
    week_count = term.profiles.shape[1]
    skill = np.flatnonzero(term.q_matrix[term.item_week == week_count - 1].any(0))[0]
    profiles = term.profiles.copy()
    profiles[rng.random(len(profiles)) < 0.7, week_count - 2 :, skill] = 1
    return resample_scores(term._replace(profiles=profiles), rng)


def freeze_profiles(term, rng):
    """Fix each skill at its state in `term.first_week`, and resample the scores."""
    initial_values = term.profiles[:, term.first_week, np.arange(len(term.first_week))]
    return resample_scores(
        term._replace(profiles=np.broadcast_to(initial_values[:, None], term.profiles.shape)), rng
    )


def _list_names(prefix, count):
    return [f"{prefix}{index + 1}" for index in range(count)]
