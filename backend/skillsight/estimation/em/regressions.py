"""The M-step as independent binomial regressions on the expected counts.

There is one for each item step outside a testlet, one for each testlet, and one for each group and attribute
of a logistic structure. The axis [parameter] concatenates the items' coefficients, the testlets' standard
deviations and the structural coefficients.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from skillsight.estimation.bounds import MAX_DIFFICULTY, MAX_SLOPE, MAX_TESTLET_SD
from skillsight.model import Link, Model
from skillsight.model.feasibility import build_constraints, impose_values
from skillsight.model.measurement import ItemDesign, ItemModel
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.model.priors import Prior

# Replaces the link of a regression that has a free probability for each cell and no prior.
CLOSED_FORM = -1
# A fixed coefficient has a normal prior of this precision, under which a Newton step is below rounding error.
_FIXED_PRECISION = 1e18


class CoefficientPrior(NamedTuple):
    """A beta prior as pseudo-counts at the coefficient's inverse link, or a normal prior."""

    failure_count: float = 0.0
    success_count: float = 0.0
    mean: float = 0.0
    precision: float = 0.0


NO_PRIOR = CoefficientPrior()


class RegressionSpec(NamedTuple):
    """The part of a regression that is the same for all items of one design.

    link                  a `Link`, or CLOSED_FORM
    design                [cell, term]; it has no columns under CLOSED_FORM
    constraint_matrix     [constraint, term]: constraint_matrix @ coefficients ≥ lower_bounds
    initial_coefficients  [term], feasible
    neighbors             [cell, neighbor] for `fit_isotonic`, under CLOSED_FORM
    """

    link: int
    design: np.ndarray
    constraint_matrix: np.ndarray
    lower_bounds: np.ndarray
    initial_coefficients: np.ndarray
    neighbors: np.ndarray = np.empty((0, 0), np.int64)


class Regression(NamedTuple):
    """`cells` has an entry for each row of the design; `parameter_indices` and `priors` for each term."""

    spec: RegressionSpec
    cells: Sequence[int]
    parameter_indices: Sequence[int]
    priors: Sequence[CoefficientPrior]


def convert_prior(prior: Prior, kind: str) -> CoefficientPrior:
    """The coefficient of a slip is 1 − slip, and that of a difficulty is −difficulty."""
    if prior.family == "beta" and kind == "slip":
        return CoefficientPrior(failure_count=prior.a - 1, success_count=prior.b - 1)
    if prior.family == "beta":
        return CoefficientPrior(failure_count=prior.b - 1, success_count=prior.a - 1)
    if prior.family == "normal":
        return CoefficientPrior(mean=-prior.a if kind == "difficulty" else prior.a, precision=1 / prior.b)
    return NO_PRIOR


def list_item_regressions(model: Model) -> list[Regression]:
    """The regressions of the item steps outside testlets in order, followed by those of the testlets."""
    priors = [
        convert_prior(prior, term.kind)
        for prior, term in zip(model.priors.coefficients, model.terms, strict=True)
    ]
    latent_groups = range(model.latent_group_offsets[-1])
    coefficient_indices = range(len(priors))
    step_regressions = []
    for step_index, item_model in enumerate(model.item_models):
        coefficient_slice = model.coefficient_slices[step_index]
        step_priors = priors[coefficient_slice]
        for term, value in enumerate(item_model.fixed_values):
            if value is not None:
                step_priors[term] = CoefficientPrior(mean=value, precision=_FIXED_PRECISION)
        requires_newton = item_model.testlet >= 0 or any(prior != NO_PRIOR for prior in step_priors)
        spec = _build_item_spec(item_model.design, model.monotone, requires_newton)
        if item_model.fixed_values:
            spec = _restrict_to_free_terms(spec, item_model, model.monotone)
        cells = latent_groups[model.latent_group_slices[step_index]]
        step_regressions.append(Regression(spec, cells, coefficient_indices[coefficient_slice], step_priors))

    def select_regressions(testlet: int) -> list[Regression]:
        return [step_regressions[index] for index in np.flatnonzero(model.testlet_index == testlet)]

    return select_regressions(-1) + [
        _build_testlet_regression(model, testlet, select_regressions(testlet))
        for testlet in range(len(model.q.testlets))
    ]


@lru_cache
def build_attribute_spec(abilities: tuple[float, ...], has_slope: bool) -> RegressionSpec:
    """A logistic regression on the quadrature nodes `abilities`. Its terms are −difficulty and any slope."""
    term_count = 1 + has_slope
    max_difficulty = MAX_DIFFICULTY if has_slope else scipy.special.logit(1 - MIN_PROBABILITY)
    return RegressionSpec(
        link=Link.LOGIT,
        design=np.column_stack([np.ones(len(abilities)), abilities])[:, :term_count],
        constraint_matrix=np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])[: 2 * term_count, :term_count],
        lower_bounds=np.array([-max_difficulty, -max_difficulty, 0, -MAX_SLOPE])[: 2 * term_count],
        initial_coefficients=np.zeros(term_count),
    )


@lru_cache(maxsize=1024)
def _build_item_spec(design: ItemDesign, monotone: bool, requires_newton: bool) -> RegressionSpec:
    matrix = design.matrix
    cell_count, term_count = matrix.shape
    no_constraints = np.empty((0, 0))
    if design.link is Link.MAXIMUM:
        return RegressionSpec(design.link, matrix, no_constraints, np.empty(0), np.full(term_count, 0.5))
    if cell_count == term_count and not requires_newton:
        return RegressionSpec(
            link=CLOSED_FORM,
            design=np.empty((cell_count, 0)),
            constraint_matrix=no_constraints,
            lower_bounds=np.empty(0),
            initial_coefficients=np.zeros(term_count),
            neighbors=_build_neighbor_table(design),
        )

    constraint_matrix, lower_bounds = build_constraints(design, monotone)
    return RegressionSpec(
        link=design.link,
        design=matrix,
        constraint_matrix=constraint_matrix,
        lower_bounds=lower_bounds,
        initial_coefficients=design.fit_coefficients(design.link.apply(np.full(cell_count, 0.5))),
    )


def _restrict_to_free_terms(spec: RegressionSpec, item_model: ItemModel, monotone: bool) -> RegressionSpec:
    """Starts at the fixed values, and moves their part of each constraint into its bound."""
    initial_coefficients = impose_values(
        item_model.design, monotone, item_model.fixed_values, spec.initial_coefficients
    )
    is_fixed = np.array(item_model.is_fixed)
    free_columns = spec.constraint_matrix * ~is_fixed
    is_adjustable = free_columns.any(1)
    return spec._replace(
        constraint_matrix=free_columns[is_adjustable],
        lower_bounds=(spec.lower_bounds - spec.constraint_matrix @ (initial_coefficients * is_fixed))[
            is_adjustable
        ],
        initial_coefficients=initial_coefficients,
    )


def _build_neighbor_table(design: ItemDesign) -> np.ndarray:
    """[latent_group, neighbor] the adjacent latent groups, padded with -1."""
    sources, targets = np.concatenate([design.adjacent_groups, design.adjacent_groups[:, ::-1]]).T
    neighbors = np.full((len(design.matrix), np.bincount(sources).max()), -1)
    for latent_group, row in enumerate(neighbors):
        adjacent_groups = targets[sources == latent_group]
        row[: len(adjacent_groups)] = adjacent_groups
    return neighbors


def _build_testlet_regression(model: Model, testlet: int, step_regressions: list[Regression]) -> Regression:
    """Joins `step_regressions`. The standard deviation is the coefficient of the effect's node."""
    nodes = model.effect_quadrature.nodes
    specs = [step_regression.spec for step_regression in step_regressions]
    item_design = scipy.linalg.block_diag(*(spec.design for spec in specs))
    testlet_spec = RegressionSpec(
        link=Link.LOGIT,
        design=np.column_stack([np.tile(item_design, (len(nodes), 1)), np.repeat(nodes, len(item_design))]),
        constraint_matrix=scipy.linalg.block_diag(*(spec.constraint_matrix for spec in specs), [[1], [-1]]),
        lower_bounds=np.concatenate([*(spec.lower_bounds for spec in specs), [0, -MAX_TESTLET_SD]]),
        initial_coefficients=np.concatenate([*(spec.initial_coefficients for spec in specs), [0]]),
    )
    latent_group_count = int(model.latent_group_offsets[-1])
    latent_groups = [cell for step_regression in step_regressions for cell in step_regression.cells]
    coefficient_indices = [
        index for step_regression in step_regressions for index in step_regression.parameter_indices
    ]
    return Regression(
        spec=testlet_spec,
        cells=[node * latent_group_count + cell for node in range(len(nodes)) for cell in latent_groups],
        parameter_indices=[*coefficient_indices, len(model.terms) + testlet],
        priors=[
            *(prior for step_regression in step_regressions for prior in step_regression.priors),
            NO_PRIOR,
        ],
    )
