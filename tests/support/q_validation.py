"""Corrupts a Q-matrix and measures how many entries each validation method repairs."""

from dataclasses import replace

import numpy as np

from skillsight.data import QMatrix
from skillsight.evaluation import analyse
from tests.support.evaluation_designs import EvaluationDesign, build_q_matrix

METHODS = ("pvaf", "stepwise", "entries")
Q = build_q_matrix(skill_count=5, item_count=30)
DESIGNS = {
    "DINA, 1,000 students": EvaluationDesign("dina", q=Q),
    "G-DINA, 1,000 students": EvaluationDesign("gdina", q=Q),
    "G-DINA, 300 students": EvaluationDesign("gdina", 300, Q),
    "G-DINA, 4,000 students": EvaluationDesign("gdina", 4000, Q),
    "A-CDM, 1,000 students": EvaluationDesign("acdm", q=Q),
    "G-DINA, 30% blanks": EvaluationDesign("gdina", q=Q, missing_rate=0.3),
}


def corrupt_q_matrix(q, rng, error_rate=0.1):
    """Flips the proportion `error_rate` of the entries of `q`. Every item keeps at least one skill."""
    while True:
        entries = q.required_levels.copy()
        entries.flat[rng.choice(entries.size, round(error_rate * entries.size), replace=False)] ^= 1
        if entries.any(1).all():
            return QMatrix.from_array(entries, q.items, q.skills)


def apply_suggestions(q, suggestions):
    entries = q.required_levels.copy()
    for suggestion in suggestions:
        entries[q.items.index(suggestion.item), q.skills.index(suggestion.skill)] = suggestion.level
    return QMatrix.from_array(entries, q.items, q.skills)


def compute_repair_rates(design, method, replication_count, round_count):
    """[round, 2]: the proportion of corrupted entries repaired, and of correct ones changed."""
    rates = np.zeros((replication_count, round_count, 2))
    for seed in range(replication_count):
        data, q = design.simulate_dataset(seed), corrupt_q_matrix(design.q, np.random.default_rng(seed))
        is_corrupted = q.required_levels != design.q.required_levels
        for round_index in range(round_count):
            q = apply_suggestions(q, analyse(method, design.fit(replace(data, q=q))).suggestions)
            is_correct = q.required_levels == design.q.required_levels
            rates[seed, round_index] = is_correct[is_corrupted].mean(), 1 - is_correct[~is_corrupted].mean()
    return rates.mean(0)
