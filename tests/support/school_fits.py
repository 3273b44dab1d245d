"""Small cached fits shared by the result tests."""

from dataclasses import replace
from functools import cache

import numpy as np

import skillsight
from skillsight.data import MISSING, QMatrix
from tests.support.simulated_data import SimulationDesign, simulate_dataset

MARKUP = "<b>Eve</b> #panic() $x$"
NAMES = ["李明", "محمد علي", "प्रिया", "Zoë Ångström", MARKUP, "=1+1", "Nobody Answered"]
SKILLS = ["Adding", "Sharing, fairly", "<i>Halving</i>", "Unasked"]
EM_OPTIONS = {"model": "dina", "engine": "em", "starts": 1}


@cache
def build_school_dataset():
    """150 students in interleaved sections. Student 6 has no responses; no item requires the last skill."""
    data = simulate_dataset(SimulationDesign(), 150, seed=3, item_count=12, skill_count=3)[0]
    data.scores[6] = MISSING
    data.scores[7, data.q.required_levels[:, 0] > 0] = MISSING
    return replace(
        data,
        q=QMatrix.from_array(np.pad(data.q.required_levels, [(0, 0), (0, 1)]), data.q.items, SKILLS),
        students=["007", "a/b?c", *data.students[2:]],
        names=NAMES + [f"Pupil {number}" for number in range(len(NAMES), 150)],
        roster={"sex": ["f", "m"] * 75, "class": ["7A", "7B", "7 & C"] * 50},
        labels={item: f"What is {item} of 12?" for item in data.q.items},
    )


@cache
def fit_school(**options):
    return skillsight.fit(build_school_dataset(), **EM_OPTIONS | options)


@cache
def fit_two_occasions(anchored):
    """Fits 40 students on two occasions. Student 0 has no row for the second occasion.

    With `anchored=False` the structure is Long-DINA, which needs anchor items to link the occasions.
    """
    pretest, posttest = (
        simulate_dataset(SimulationDesign(intercept=intercept), 40, seed=5, item_count=16, skill_count=2)[0]
        for intercept in (-1, 1)
    )
    if not anchored:
        pretest.scores[:, 8:] = posttest.scores[:, :8] = MISSING
    data = replace(
        pretest,
        students=pretest.students + posttest.students[1:],
        scores=np.vstack([pretest.scores, posttest.scores[1:]]),
        occasions=("Autumn", "Spring"),
        occasion=np.repeat([0, 1], [40, 39]),
    )
    return skillsight.fit(data, structure="auto" if anchored else "higher-order", chains=1, iterations=200)
