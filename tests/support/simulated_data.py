"""Simulated datasets with known profiles, and the accuracy with which a diagnosis recovers them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from skillsight.data import Dataset, QMatrix


class SimulationDesign(NamedTuple):
    """Items cycle through `condensation_rules`. Guess and slip are uniform on their ranges.

    temperature         if positive, items depend on the degrees logistic(z / temperature)
    ability_effect      the coefficient of θ in every item's logit
    timeout_fraction    of students, who score 0 on the last 2 to 6 items
    misspecified_fraction  of items, whose row in the returned Q-matrix is permuted
    """

    condensation_rules: tuple[str, ...] = ("all",)
    guess: tuple[float, float] = (0.05, 0.3)
    slip: tuple[float, float] = (0.05, 0.3)
    slope: float = 1.5
    intercept: float = 0.0
    temperature: float = 0.0
    ability_effect: float = 0.0
    timeout_fraction: float = 0.0
    misspecified_fraction: float = 0.0


DESIGNS = {
    "DINA": SimulationDesign(),
    "additive": SimulationDesign(("share",)),
    "true/false": SimulationDesign(guess=(0.45, 0.55), slip=(0.03, 0.2)),
    "very easy": SimulationDesign(guess=(0.4, 0.7), slip=(0.01, 0.08), intercept=1.5),
    "noisy": SimulationDesign(guess=(0.25, 0.4), slip=(0.25, 0.4)),
    "either-or": SimulationDesign(("any",)),
    "unrelated skills": SimulationDesign(slope=0.0),
    "mixed rules": SimulationDesign(("all", "share", "any")),
    "very hard": SimulationDesign(guess=(0.01, 0.1), slip=(0.2, 0.5), intercept=-1.5),
}
# Data that no model with binary skills generates.
MISSPECIFIED_DESIGNS = {
    "general ability": SimulationDesign(slope=1.0, ability_effect=1.0),
    "degrees": SimulationDesign(guess=(0.05, 0.2), slip=(0.05, 0.2), temperature=1.0),
    "out of time": SimulationDesign(timeout_fraction=0.25),
    "mistagged": SimulationDesign(misspecified_fraction=0.25),
}


def simulate_dataset(
    design: SimulationDesign, student_count: int, seed: int, item_count: int = 20, skill_count: int = 4
) -> tuple[Dataset, np.ndarray]:
    """Return (dataset, true profiles). Each skill has two single-skill items; other items have 2 or 3."""
    rng = np.random.default_rng(seed)
    q = np.zeros((item_count, skill_count), int)
    for item, row in enumerate(q):
        is_single_skill = item < 2 * skill_count
        row[
            item % skill_count
            if is_single_skill
            else rng.choice(skill_count, min(skill_count, rng.integers(2, 4)), False)
        ] = 1
    ability = rng.normal(size=(student_count, 1))
    mastery_logits = design.slope * ability - np.linspace(-1.5, 1.5, skill_count) + design.intercept
    propensities = mastery_logits - logit(rng.random(mastery_logits.shape))
    profiles = propensities > 0
    degrees = expit(propensities / design.temperature) if design.temperature else profiles.astype(float)

    guess = rng.uniform(*design.guess, item_count)
    slip = rng.uniform(*design.slip, item_count)
    condensation_rules = np.resize(design.condensation_rules, item_count)
    conjunctive_degrees = np.column_stack([degrees[:, row].prod(1) for row in q > 0])
    disjunctive_degrees = np.column_stack([1 - (1 - degrees[:, row]).prod(1) for row in q > 0])
    ideal_responses = np.select(
        [condensation_rules == "all", condensation_rules == "any"],
        [conjunctive_degrees, disjunctive_degrees],
        degrees @ q.T / q.sum(1),
    )
    probabilities = expit(
        logit(guess + (1 - slip - guess) * ideal_responses) + design.ability_effect * ability
    )
    scores = rng.random(probabilities.shape) < probabilities

    is_timed_out = rng.random((student_count, 1)) < design.timeout_fraction
    scores[is_timed_out & (np.arange(item_count) >= item_count - rng.integers(2, 7, (student_count, 1)))] = (
        False
    )
    for item in rng.choice(item_count, round(design.misspecified_fraction * item_count), replace=False):
        true_row = q[item].copy()
        while np.array_equal(q[item], true_row):
            q[item] = rng.permutation(true_row)
    names = [
        [f"{letter}{index + 1}" for index in range(count)]
        for letter, count in zip("SIA", (student_count, item_count, skill_count), strict=True)
    ]
    return Dataset(names[0], scores.astype(np.int8), QMatrix.from_array(q, *names[1:])), profiles


class RecoveryMetrics(NamedTuple):
    """`expected_accuracy` is the mean of max(p, 1 − p). A classification is confident if max ≥ 0.95."""

    accuracy: float
    expected_accuracy: float
    brier: float
    confident_proportion: float
    confident_error_rate: float


def compute_recovery(mastery: np.ndarray, true_profiles: np.ndarray) -> RecoveryMetrics:
    is_correct, confidence = (mastery > 0.5) == true_profiles, np.maximum(mastery, 1 - mastery)
    is_confident = confidence >= 0.95
    confident_error_rate = (is_confident & ~is_correct).sum() / max(is_confident.sum(), 1)
    return RecoveryMetrics(
        is_correct.mean(),
        confidence.mean(),
        ((mastery - true_profiles) ** 2).mean(),
        is_confident.mean(),
        confident_error_rate,
    )
