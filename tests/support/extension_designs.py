"""Simulated tests with testlets, growth, groups, steps, strategies or many skills, and true parameters."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from skillsight.data import MISSING, Dataset, QMatrix, QRow
from skillsight.model import Link, Model, Parameters, build_model
from skillsight.model.simulate import simulate
from skillsight.options import FitOptions
from skillsight.results.result import Result
from tests.support import simulated_data

_NORMAL_QUANTILE = 1.96


class ExtensionDesign(NamedTuple):
    """`is_administered` is bool [occasion, item]. `absence_probability` applies to later occasions."""

    model: Model
    true_parameters: Parameters
    options: dict
    student_count: int
    is_administered: np.ndarray | None = None
    absence_probability: float = 0.0

    def simulate_dataset(self, seed: int) -> tuple[Dataset, np.ndarray]:
        """Returns the dataset and the true profiles."""
        rng = np.random.default_rng(seed)
        simulation = simulate(self.model, self.true_parameters, self.student_count, rng)
        if self.is_administered is not None:
            simulation.responses[~self.is_administered[simulation.occasion]] = MISSING
        attended_rows = np.flatnonzero(
            (simulation.occasion == 0) | (rng.random(len(simulation.profiles)) >= self.absence_probability)
        )
        return simulation.to_dataset(self.model).take(attended_rows), simulation.profiles[attended_rows]


def sample_q_entries(item_count: int, skill_count: int, rng: np.random.Generator) -> np.ndarray:
    """Items cycle through the skills. The second half of the items also require a random skill."""
    entries = np.eye(skill_count, dtype=int)[np.arange(item_count) % skill_count]
    entries[
        np.arange(item_count // 2, item_count), rng.integers(skill_count, size=item_count - item_count // 2)
    ] = 1
    return entries


def _build_design(
    rows: list[QRow], student_count: int, occasion_count: int = 0, anchor_count: int = 0, **options
) -> ExtensionDesign:
    rng, options = np.random.default_rng(0), {"structure": "higher-order"} | options
    q = QMatrix(tuple(f"A{skill + 1}" for skill in range(len(rows[0].required_levels))), tuple(rows))
    groups, occasion_indices = ("x", "y") if "group" in options else ("",), np.arange(occasion_count)
    model = build_model(
        q, FitOptions(**options), groups, tuple(map(str, occasion_indices + 1)), tuple(range(anchor_count))
    )
    shape = len(groups), len(model.attributes)
    true_parameters = Parameters(
        np.concatenate([_sample_coefficients(item.design, rng) for item in model.item_models]),
        difficulty=rng.uniform(-0.8, 0.8, shape),
        slope=rng.uniform(1, 2, shape) * model.structure.has_slope,
        testlet_sd=np.linspace(0.7, 1.3, len(q.testlets)),
        occasion_mean=occasion_indices / max(occasion_count - 1, 1),
        occasion_covariance=0.6 + 0.4 * np.eye(occasion_count),
        anchor_sd=np.linspace(0.8, 1.2, anchor_count),
    )
    return ExtensionDesign(model, true_parameters, options, student_count)


def _sample_coefficients(design, rng: np.random.Generator) -> np.ndarray:
    guess, *success_probabilities = rng.uniform(0.1, 0.25), *rng.uniform(0.72, 0.92, len(design.terms) - 1)
    if design.link is not Link.LOGIT:
        return np.array([guess, *success_probabilities])
    return np.array(
        [logit(guess), *(logit(success_probabilities) - logit(guess)) / len(success_probabilities)]
    )


def _build_rows(entries: np.ndarray) -> list[QRow]:
    return [QRow(f"I{item + 1}", tuple(row)) for item, row in enumerate(entries.tolist())]


def _build_default_rows(item_count: int, skill_count: int) -> list[QRow]:
    return _build_rows(sample_q_entries(item_count, skill_count, np.random.default_rng(1)))


def build_testlet_design(student_count: int = 1000, model: str = "rdina") -> ExtensionDesign:
    """Four testlets of five items, and four items without a testlet."""
    rows = [
        row._replace(testlet=f"T{index // 5 + 1}" if index < 20 else None)
        for index, row in enumerate(_build_default_rows(24, 4))
    ]
    return _build_design(rows, student_count, model=model)


def build_growth_design(
    student_count: int = 300,
    occasion_count: int = 3,
    anchor_count: int = 4,
    absence_rate: float = 0.1,
    skill_count: int = 4,
) -> ExtensionDesign:
    """On each occasion, the anchors and three new items for each skill."""
    rng, new_item_count = np.random.default_rng(1), 3 * skill_count
    entries = np.vstack(
        [
            sample_q_entries(anchor_count, skill_count, rng),
            *(sample_q_entries(new_item_count, skill_count, rng) for _ in range(occasion_count)),
        ]
    )
    item_occasion = (np.arange(len(entries)) - anchor_count) // new_item_count
    design = _build_design(_build_rows(entries), student_count, occasion_count, anchor_count, model="rdina")
    return design._replace(
        is_administered=(item_occasion < 0) | (item_occasion == np.arange(occasion_count)[:, None]),
        absence_probability=absence_rate,
    )


def build_many_skills_design(student_count: int = 300, skill_count: int = 30) -> ExtensionDesign:
    return _build_design(_build_default_rows(4 * skill_count, skill_count), student_count, model="dina")


def build_group_design(student_count: int = 1000) -> ExtensionDesign:
    return _build_design(_build_default_rows(20, 4), student_count, model="dina", group="group")


def build_step_design(student_count: int = 1000) -> ExtensionDesign:
    """Twelve items of two steps, with one Q row per step."""
    rows = [
        row._replace(item=f"I{index // 2 + 1}", step=index % 2 + 1)
        for index, row in enumerate(_build_default_rows(24, 4))
    ]
    return _build_design(rows, student_count, model="dina")


def build_strategy_design(kind: str, student_count: int = 1000) -> ExtensionDesign:
    """Twelve items with one strategy, and twelve that require either one skill or the next two."""
    identity_matrix = np.eye(4, dtype=int)
    rows = _build_default_rows(24, 4)[:12]
    for item in range(12):
        strategies = (
            identity_matrix[item % 4],
            identity_matrix[(item + 1) % 4] + identity_matrix[(item + 2) % 4],
        )
        rows += [
            QRow(f"S{item + 1}", tuple(strategy.tolist()), name)
            for strategy, name in zip(strategies, "AB", strict=True)
        ]
    return _build_design(rows, student_count, model="dina", strategies=kind)


def compute_coverage(result: Result, true_parameters: Parameters) -> dict[str, np.ndarray]:
    """By kind of free parameter, whether each 95% interval covers the true value."""
    point, draws = result.estimate.point, result.estimate.draws
    if draws is None:
        errors = np.split(np.sqrt(result.covariance.diagonal()), [len(point.coefficients)])
        return {
            kind: abs(getattr(point, kind) - getattr(true_parameters, kind)) <= _NORMAL_QUANTILE * error
            for kind, error in zip(("coefficients", "testlet_sd"), errors, strict=True)
            if error.size
        }
    coverage_by_kind = {}
    for kind, parameter_draws, true_values in zip(Parameters._fields, draws, true_parameters, strict=True):
        if parameter_draws.size:
            lower_bounds, upper_bounds = np.quantile(parameter_draws, [0.025, 0.975], axis=(0, 1))
            is_distinct = np.tri(len(true_values), dtype=bool) if kind == "occasion_covariance" else True
            coverage_by_kind[kind] = ((lower_bounds <= true_values) & (true_values <= upper_bounds))[
                (lower_bounds < upper_bounds) & is_distinct
            ]
    return coverage_by_kind


def simulate_two_occasions(design: simulated_data.SimulationDesign, seed: int) -> tuple[Dataset, np.ndarray]:
    """30 students, two occasions of 20 items, 4 anchors. Occasion 2 tends to have higher mastery."""
    data, profiles = simulated_data.simulate_dataset(design, 60, seed, item_count=36)
    order = np.argsort(profiles.sum(1) + np.random.default_rng(seed).normal(0, 3, 60))
    scores, occasion = data.scores[order], np.repeat([0, 1], 30)
    items = np.arange(36)
    scores[(items >= 4) & (items % 2 != occasion[:, None])] = MISSING
    return Dataset(data.students[:30] * 2, scores, data.q, occasions=("1", "2"), occasion=occasion), profiles[
        order
    ]
