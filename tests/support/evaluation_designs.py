"""Simulated datasets from known models, for testing the analyses."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

import skillsight
from skillsight.data import MISSING, Dataset, QMatrix, QRow
from skillsight.evaluation.planning.generating_model import build_generating_model
from skillsight.evaluation.settings import PopulationSettings
from skillsight.model.simulate import simulate


def build_q_matrix(skill_count=3, item_count=15):
    """Items cycle through two copies of the single skills, all skill pairs and all skill triples."""
    skill_sets = [*combinations(range(skill_count), 1)] * 2 + [
        skill_set for size in (2, 3) for skill_set in combinations(range(skill_count), size)
    ]
    entries = np.array(
        [np.isin(range(skill_count), skill_sets[item % len(skill_sets)]) for item in range(item_count)]
    )
    return QMatrix.from_array(
        entries, [f"I{index + 1}" for index in range(item_count)], "abcdefghijklmnopqrstuvwxyz"[:skill_count]
    )


BASIC_Q = build_q_matrix()
STEPS_Q = replace(
    BASIC_Q,
    rows=tuple(
        QRow(f"I{index // 3}", row.required_levels, step=index % 3 + 1)
        if index < 9
        else row._replace(item=f"J{index}")
        for index, row in enumerate(BASIC_Q.rows)
    ),
)
TESTLETS_Q = replace(
    BASIC_Q,
    rows=tuple(
        row._replace(testlet="TU"[index // 5]) if index < 10 else row
        for index, row in enumerate(BASIC_Q.rows)
    ),
)


class EvaluationDesign(NamedTuple):
    """Every dataset has the roster columns "half", whose value 1 has a higher mastery rate, and "weight"."""

    item_model: str = "dina"
    student_count: int = 1000
    q: QMatrix = BASIC_Q
    missing_rate: float = 0
    booklets: bool = False
    options: dict | None = None

    def simulate_dataset(self, seed) -> Dataset:
        rng, hierarchy = np.random.default_rng(seed), (self.options or {}).get("hierarchy")
        generating_models = [
            build_generating_model(
                self.q,
                self.item_model,
                PopulationSettings(mastery=mastery_rate, slip=0.15, hierarchy=hierarchy),
            )
            for mastery_rate in (0.45, 0.6)
        ]
        low_mastery_data, high_mastery_data = (
            simulate(*generating_model, self.student_count, rng).to_dataset(generating_model.model)
            for generating_model in generating_models
        )
        group_indices = rng.integers(2, size=self.student_count)
        scores = np.where(group_indices[:, None], high_mastery_data.scores, low_mastery_data.scores)
        scores[rng.random(scores.shape) < self.missing_rate] = MISSING
        if self.booklets:
            scores[np.arange(scores.shape[1]) % 4 == rng.integers(4, size=(self.student_count, 1))] = MISSING
        roster = {
            "half": [str(value) for value in group_indices],
            "weight": [str(value) for value in rng.gamma(3, size=self.student_count)],
        }
        return replace(low_mastery_data, scores=scores, roster=roster)

    def fit(self, data, **options):
        default_options = {"model": self.item_model, "engine": "em", "starts": 1, "threads": 1}
        return skillsight.fit(data, **default_options | (self.options or {}) | options)


_MCMC_OPTIONS = {"engine": "mcmc", "starts": None, "iterations": 600, "chains": 1}
DESIGNS = {
    "DINA, 1,000 students": EvaluationDesign(),
    "DINA, 100 students": EvaluationDesign(student_count=100),
    "DINA, 10,000 students": EvaluationDesign(student_count=10_000),
    "DINA, not monotone": EvaluationDesign(options={"monotone": False}),
    "A-CDM": EvaluationDesign("acdm"),
    "rRUM, higher-order": EvaluationDesign("rrum", options={"structure": "higher-order"}),
    "30% blanks": EvaluationDesign(missing_rate=0.3),
    "booklets": EvaluationDesign(booklets=True),
    "weights": EvaluationDesign(options={"weight": "weight"}),
    "groups": EvaluationDesign(options={"group": "half"}),
    "hierarchy": EvaluationDesign(options={"hierarchy": "a>b"}),
    "steps": EvaluationDesign(q=STEPS_Q),
    "testlets": EvaluationDesign("rdina", q=TESTLETS_Q),
    "sampled, 200 students": EvaluationDesign(student_count=200, options=_MCMC_OPTIONS),
    "sampled, 30 students": EvaluationDesign(student_count=30, options=_MCMC_OPTIONS),
}
