"""A cached short fit of the example term, shared by the tracker's tests."""

from dataclasses import replace
from functools import cache

import numpy as np

import skillsight
from skillsight.data import MISSING
from skillsight.reading.example_term import simulate_example_term

PERFECT_STUDENT = "T01"
ABSENT_STUDENT = "T02"
MOVED_STUDENT = "T03"


@cache
def build_term_dataset():
    """ABSENT_STUDENT has no row in week 10, the only quiz on "Area". MOVED_STUDENT ends in section 7C."""
    data = simulate_example_term().data
    students = np.array(data.students)
    is_perfect = (students == PERFECT_STUDENT)[:, None] & (data.scores != MISSING)
    data = replace(data, scores=np.where(is_perfect, np.int8(1), data.scores))
    data.roster["class"][np.flatnonzero(students == MOVED_STUDENT)[-1]] = "7C"
    return data.take(np.flatnonzero((students != ABSENT_STUDENT) | (data.occasion < 9)))


@cache
def fit_term():
    return skillsight.fit(build_term_dataset(), chains=1, iterations=100, threads=1)
