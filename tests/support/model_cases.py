"""Small Q-matrices and options that cover every item model, structure and extension."""

from itertools import product
from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING, QMatrix, QRow
from skillsight.estimation.chains.initial_values import sample_initial_coefficients
from skillsight.model import ITEM_MODELS, Parameters, build_model
from skillsight.model.simulate import simulate
from skillsight.options import FitOptions

_Q_ROWS = ["100", "010", "001", "100", "010", "001", "110", "011", "111"]


def _build_q_matrix(*rows):
    """Each row is (item, required levels as digits), then any strategy, step and testlet."""
    rows = tuple(
        QRow(f"Q{item + 1}", tuple(map(int, digits)), *optional_fields)
        for item, digits, *optional_fields in rows
    )
    return QMatrix(tuple("abcdefghijklmnopq"[: len(rows[0].required_levels)]), rows)


BASIC_Q = _build_q_matrix(*enumerate(_Q_ROWS))
LEVELS_Q = _build_q_matrix(*enumerate(["10", "20", "01", "10", "20", "01", "11", "21"]))
STRATEGIES_Q = _build_q_matrix(
    *enumerate(_Q_ROWS[:6]),
    *[(item, digits, name) for item, strategies in [(6, "110 001"), (7, "100 011"), (8, "010 101")]
      for digits, name in zip(strategies.split(), "AB", strict=True)],
)  # fmt: skip
STEPS_Q = _build_q_matrix(*enumerate(_Q_ROWS[:6]), (6, "100", None, 1), (6, "011", None, 2))
TESTLETS_Q = _build_q_matrix(
    *[
        (index, digits, None, None, "TTTUUU"[index] if index < 6 else None)
        for index, digits in enumerate(_Q_ROWS)
    ]
)
MANY_SKILLS_Q = _build_q_matrix(
    *[
        (index, "".join("01"[skill in (index, (index + 1) % 17)] for skill in range(17)))
        for index in range(17)
    ]
)
MIXED_ITEM_MODELS = ["dina", "dino", "rdina", "rrum", "flexible", "gdina", "acdm", "llm", "lcdm"]


class ModelCase(NamedTuple):
    q: QMatrix
    options: dict
    occasions: tuple[str, ...] = ()

    def simulate_dataset(self, student_count, seed=1):
        """Simulates from the case's model, with 5% of the responses missing."""
        rng, options = (
            np.random.default_rng(seed),
            FitOptions(**self.options | {"structure": "higher-order", "priors": None}),
        )
        groups = ("x", "y") if options.group else ("",)
        model = build_model(self.q, options, groups, self.occasions)
        shape, occasion_count = (len(groups), len(model.attributes)), len(self.occasions)
        true_parameters = Parameters(
            sample_initial_coefficients(model, rng),
            difficulty=rng.uniform(-0.8, 0.3, shape),
            slope=np.ones(shape) * model.structure.has_slope,
            testlet_sd=np.ones(len(self.q.testlets)),
            occasion_mean=np.arange(occasion_count) / 2,
            occasion_covariance=0.7 + 0.3 * np.eye(occasion_count),
        )
        data = simulate(model, true_parameters, student_count, rng).to_dataset(model)
        data.scores[rng.random(data.scores.shape) < 0.05] = MISSING
        if occasion_count:
            # Each occasion has non-anchor items, and about 10% of the rows are dropped as absences.
            data.scores[:, :6][np.arange(6) // 3 != data.occasion[:, None] % 2] = MISSING
            data = data.take(np.flatnonzero(rng.random(len(data)) > 0.1))
        return data


def _build_case(model, structure, q=BASIC_Q, occasions=(), **options):
    return ModelCase(q, {"model": model, "structure": structure, **options}, occasions)


STRUCTURES = ("saturated", "independent", "higher-order")
FACTORIAL_CASES = {
    f"{item_model}, {structure}": _build_case(item_model, structure)
    for item_model, structure in product(ITEM_MODELS, STRUCTURES)
}
FEATURE_CASES = {
    "every rule, saturated": _build_case(MIXED_ITEM_MODELS, "saturated"),
    "every rule, higher-order, groups": _build_case(MIXED_ITEM_MODELS, "higher-order", group="group"),
    "every rule, independent, hierarchy": _build_case(MIXED_ITEM_MODELS, "independent", hierarchy="a>b"),
    "every rule, hyperpriors": _build_case(MIXED_ITEM_MODELS, "saturated", priors="hyperpriors"),
    "priors by item, groups": _build_case(
        "dina", "saturated", group="group", priors="informative; guess[Q2]=beta(6,4); shares=dirichlet(2)"
    ),
    "flexible, pooled priors": _build_case("flexible", "higher-order", priors="pooled"),
    "not monotone": _build_case(
        "dina", "saturated", monotone=False, priors="guess=beta(2,6); slip=beta(2,6)"
    ),
    "levels": _build_case("dina", "saturated", LEVELS_Q),
    "levels, lcdm, higher-order": _build_case("lcdm", "higher-order", LEVELS_Q),
    "steps": _build_case("gdina", "saturated", STEPS_Q),
    "shared strategies": _build_case("rdina", "saturated", STRATEGIES_Q),
    "separate strategies": _build_case("dina", "independent", STRATEGIES_Q, strategies="separate"),
    "kept strategies": _build_case("dina", "higher-order", STRATEGIES_Q, strategies="kept"),
    "testlets, saturated": _build_case("rdina", "saturated", TESTLETS_Q),
    "testlets, llm, higher-order": _build_case("llm", "higher-order", TESTLETS_Q),
    "testlets, half-normal prior": _build_case(
        "rdina", "saturated", TESTLETS_Q, priors="testlet_sd=normal(0,1)"
    ),
    "Long-DINA": _build_case("rdina", "higher-order", occasions=("1", "2", "3")),
    "Long-DINA with testlets": _build_case("rdina", "higher-order", TESTLETS_Q, ("1", "2")),
    "saturated over occasions": _build_case("lcdm", "saturated", occasions=("1", "2"), group="group"),
    "17 skills": _build_case("dina", "higher-order", MANY_SKILLS_Q),
    "17 skills over time": _build_case("rdina", "higher-order", MANY_SKILLS_Q, ("1", "2")),
}
CASES = FACTORIAL_CASES | FEATURE_CASES
