"""The log posterior of the item coefficients and the class proportions, with the classes summed out.

The axis [coordinate] has the coefficients, then one value u for each group and class. A class has the
intensity softplus(SHARPNESS·u)² / SHARPNESS², which is its proportion times an auxiliary total with the
distribution Gamma(`total_shapes[group]`). The square root of an intensity has a nearly constant information.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.kernels.e_step import run_e_step
from skillsight.inference.kernels.pattern_likelihoods import LikelihoodWorkspace, allocate_workspace
from skillsight.inference.kernels.response_trie import ResponseTrie, build_response_trie
from skillsight.model import Link, Model
from skillsight.model.measurement import ItemDesign
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.model.priors import Prior
from skillsight.numerics.elementary import exp, log
from skillsight.numerics.jit import jit_internal, jit_no_alloc

SHARPNESS = 2.0
_SPARSE_ENTRY = np.dtype([("row", np.uint32), ("column", np.uint32), ("value", float)])


class MarginalTarget(NamedTuple):
    """
    design           the `_SPARSE_ENTRY`s of [latent_group, coefficient]
    constraints      those of C [constraint, coefficient]. The support is C @ coefficients ≥ 0
    is_logit         [latent_group]; otherwise the link is the logarithm
    prior_slope      [coefficient]. The log prior of x is prior_slope·x − prior_precision·x²/2
    prior_precision  [coefficient]
    concentration    [class] of the Dirichlet prior
    total_shapes     [group] the number of students plus the summed concentration
    """

    trie: ResponseTrie
    design: np.ndarray
    constraints: np.ndarray
    is_logit: np.ndarray
    prior_slope: np.ndarray
    prior_precision: np.ndarray
    concentration: np.ndarray
    total_shapes: np.ndarray


class TargetWorkspace(NamedTuple):
    """The arguments of `run_e_step`, and `by_latent_group`: predictors, then their derivatives.

    `class_weights` are the intensities divided by `total_shapes`, so they sum to about 1 in each group.
    """

    likelihoods: LikelihoodWorkspace
    probabilities: np.ndarray
    class_weights: np.ndarray
    response_counts: np.ndarray
    class_counts: np.ndarray
    by_latent_group: np.ndarray


def encode_quadratic_prior(link: Link, prior: Prior) -> tuple[float, float] | None:
    """The slope and the precision of a coefficient's log prior, or None if that is not a fixed quadratic."""
    if prior.hyperprior:
        return None
    if link is Link.LOGIT and prior.family == "normal":
        return prior.a / prior.b, 1 / prior.b
    if link is Link.LOG and prior.family == "beta" and prior.b == 1:
        return prior.a, 0.0
    return None


def list_quadratic_priors(model: Model) -> list[tuple[float, float] | None]:
    """[coefficient]"""
    return [
        encode_quadratic_prior(item_model.design.link, prior)
        for item_model, coefficient_slice in zip(model.item_models, model.coefficient_slices, strict=True)
        for prior in model.priors.coefficients[coefficient_slice]
    ]


def build_design_matrix(model: Model) -> np.ndarray:
    """[latent_group, coefficient]"""
    return scipy.linalg.block_diag(*(item_model.design.matrix for item_model in model.item_models))


def build_constraint_matrix(model: Model) -> np.ndarray:
    """[constraint, coefficient]"""

    def build_block(design: ItemDesign) -> np.ndarray:
        if design.link is Link.LOG:
            return -np.eye(len(design.terms))
        return design.monotonicity_constraints if model.monotone else np.empty((0, len(design.terms)))

    return scipy.linalg.block_diag(*(build_block(item_model.design) for item_model in model.item_models))


def build_marginal_target(model: Model, distinct_rows: EncodedResponses) -> MarginalTarget:
    prior_slope, prior_precision = np.array(list_quadratic_priors(model), float).T.copy()
    is_logit = [item_model.design.link is Link.LOGIT for item_model in model.item_models]
    concentration = model.priors.by_name["shares"].a * model.classes.profile_counts.astype(float)
    student_counts = np.bincount(distinct_rows.group, distinct_rows.weight, len(model.groups))
    return MarginalTarget(
        trie=build_response_trie(model, distinct_rows),
        design=_list_sparse_entries(build_design_matrix(model)),
        constraints=_list_sparse_entries(build_constraint_matrix(model)),
        is_logit=np.repeat(is_logit, np.diff(model.latent_group_offsets)),
        prior_slope=prior_slope,
        prior_precision=prior_precision,
        concentration=concentration,
        total_shapes=student_counts + concentration.sum(),
    )


def allocate_target_workspace(target: MarginalTarget) -> TargetWorkspace:
    latent_group_count = len(target.is_logit)
    class_shape = (len(target.total_shapes), len(target.concentration))
    return TargetWorkspace(
        likelihoods=allocate_workspace(target.trie),
        probabilities=np.empty((1, latent_group_count)),
        class_weights=np.empty(class_shape),
        response_counts=np.empty((1, latent_group_count, 2)),
        class_counts=np.empty(class_shape),
        by_latent_group=np.empty(latent_group_count),
    )


def _list_sparse_entries(matrix: np.ndarray) -> np.ndarray:
    """Sorted by diagonal, so that consecutive additions of a product have different targets."""
    rows, columns = matrix.nonzero()
    entries = np.empty(len(rows), _SPARSE_ENTRY)
    entries["row"], entries["column"], entries["value"] = rows, columns, matrix[rows, columns]
    return entries[np.argsort(rows - columns, kind="stable")]


def compute_root_intensities(coordinates: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, SHARPNESS * coordinates) / SHARPNESS


def convert_to_coordinates(intensities: np.ndarray) -> np.ndarray:
    scaled_roots = SHARPNESS * np.sqrt(intensities)
    return (scaled_roots + np.log(-np.expm1(-scaled_roots))) / SHARPNESS


@jit_no_alloc
def multiply_sparse(entries: np.ndarray, vector: np.ndarray, product: np.ndarray) -> None:
    for row in range(len(product)):
        product[row] = 0.0
    for entry in entries:
        product[entry.row] += entry.value * vector[entry.column]


@jit_internal
def compute_log_density(
    target: MarginalTarget, workspace: TargetWorkspace, position: np.ndarray, gradient: np.ndarray
) -> float:
    """Up to a constant. Fills `gradient` [coordinate]."""
    group_values = workspace.by_latent_group
    probabilities = workspace.probabilities[0]
    is_logit = target.is_logit
    multiply_sparse(target.design, position, group_values)
    for latent_group in range(len(probabilities)):
        odds = exp(group_values[latent_group])
        probability = odds / (1 + odds * is_logit[latent_group])
        probabilities[latent_group] = min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)

    coefficient_count = len(target.prior_slope)
    group_count, class_count = workspace.class_weights.shape
    log_density = 0.0
    for group in range(group_count):
        for class_index in range(class_count):
            coordinate = coefficient_count + group * class_count + class_index
            scaled_value = SHARPNESS * position[coordinate]
            tail = math.exp(-abs(scaled_value))
            root = (max(scaled_value, 0.0) + math.log1p(tail)) / SHARPNESS
            root_derivative = (1.0 if scaled_value > 0 else tail) / (1 + tail)
            workspace.class_weights[group, class_index] = root * root / target.total_shapes[group]
            # The gamma prior of the intensity, times the Jacobian.
            log_density += (2 * target.concentration[class_index] - 1) * math.log(root) - root * root
            log_density += log(root_derivative)
            gradient[coordinate] = root_derivative
    log_density += run_e_step(
        target.trie,
        workspace.likelihoods,
        workspace.probabilities,
        workspace.class_weights,
        workspace.response_counts,
        workspace.class_counts,
    )

    for group in range(group_count):
        for class_index in range(class_count):
            coordinate = coefficient_count + group * class_count + class_index
            root = math.sqrt(workspace.class_weights[group, class_index] * target.total_shapes[group])
            shape = target.concentration[class_index] + workspace.class_counts[group, class_index]
            root_derivative = gradient[coordinate]
            gradient[coordinate] *= (2 * shape - 1) / root - 2 * root
            gradient[coordinate] += SHARPNESS * (1 - root_derivative)
    counts = workspace.response_counts[0]
    for latent_group, probability in enumerate(probabilities):
        residual = counts[latent_group, 1] * (1 - probability) - counts[latent_group, 0] * probability
        group_values[latent_group] = residual if is_logit[latent_group] else residual / (1 - probability)
    for index in range(coefficient_count):
        gradient[index] = target.prior_slope[index] - target.prior_precision[index] * position[index]
        log_density += position[index] * (target.prior_slope[index] + gradient[index]) / 2
    for entry in target.design:
        gradient[entry.column] += entry.value * group_values[entry.row]
    return log_density
