"""Simulates DINA responses whose general ability depends on covariates, without the library's simulator."""

import numpy as np
from scipy.special import expit

from tests.support.dina_data import build_dataset

Q_ENTRIES = np.vstack(
    [np.tile(np.eye(4, dtype=int), (3, 1)), np.eye(4, dtype=int) + np.roll(np.eye(4, dtype=int), 1, 1)]
)
TRUE_EFFECTS = {"pretest": 0.08, "arm=b": 0.5, "arm=c": 0.0}
SLOPES = np.linspace(1.2, 2, 4)
DIFFICULTIES = np.linspace(-0.7, 0.9, 4)
COVARIATES = ["pretest", "arm"]


def simulate_covariate_data(student_count, seed):
    rng = np.random.default_rng(seed)
    pretest = rng.normal(50, 10, student_count).round()
    arm = rng.permutation(np.resize(["a", "b", "c"], student_count))
    means = TRUE_EFFECTS["pretest"] * (pretest - 50) + TRUE_EFFECTS["arm=b"] * (arm == "b")
    ability = rng.normal(means)[:, None]
    profiles = rng.random((student_count, len(SLOPES))) < expit(SLOPES * ability - DIFFICULTIES)
    probabilities = np.where(profiles @ Q_ENTRIES.T == Q_ENTRIES.sum(1), 0.88, 0.17)
    roster = {"pretest": [f"{value:g}" for value in pretest], "arm": arm.tolist()}
    return build_dataset(rng.random(probabilities.shape) < probabilities, Q_ENTRIES, roster=roster)


def compute_true_proportions():
    """By arm, the population's mastery rates [skill]."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    residuals = nodes[:, None] * np.hypot(1, 10 * TRUE_EFFECTS["pretest"])
    means = {arm: TRUE_EFFECTS.get(f"arm={arm}", 0) for arm in "abc"}
    return {
        arm: weights @ expit(SLOPES * (mean + residuals) - DIFFICULTIES) / weights.sum()
        for arm, mean in means.items()
    }
