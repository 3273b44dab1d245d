"""A dense mass matrix from the Fisher information at one point, which needs no long warm-up."""

from typing import NamedTuple

import numpy as np
import scipy

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.mcmc.marginal_hmc.target import (
    SHARPNESS,
    MarginalTarget,
    build_constraint_matrix,
    build_design_matrix,
    compute_root_intensities,
)
from skillsight.inference.kernels.e_step import write_posteriors
from skillsight.inference.kernels.pattern_likelihoods import LikelihoodWorkspace, compute_pattern_likelihoods
from skillsight.model import Model

# The information given the classes bounds the curvature away from the point, so a fraction of it is added.
_COMPLETE_DATA_WEIGHT = 0.1
# A constraint adds the precision _BARRIER_WEIGHT / (slack² + _MIN_SLACK²) along its normal.
_BARRIER_WEIGHT = 0.5
_MIN_SLACK = 0.1
# A substitute for the curvature of a prior that is linear in the coefficient.
_MIN_PRIOR_PRECISION = 0.25


class MassMatrix(NamedTuple):
    """With Σ the inverse mass matrix, and C the constraint matrix:

    covariance            Σ [coordinate, coordinate]
    covariance_factor     the upper triangular F with Σ = F·Fᵀ
    reflection_direction  C·Σ [constraint, coordinate]
    reflection_rates      C·Σ·Cᵀ [constraint, constraint]
    """

    covariance: np.ndarray
    covariance_factor: np.ndarray
    reflection_direction: np.ndarray
    reflection_rates: np.ndarray


class MassMatrixBuilder:
    def __init__(self, model: Model, distinct_rows: EncodedResponses, target: MarginalTarget) -> None:
        self._model = model
        self._rows = distinct_rows
        self._target = target
        self._design = build_design_matrix(model)
        self._constraints = build_constraint_matrix(model)

    def build_at(self, position: np.ndarray, workspace: LikelihoodWorkspace) -> MassMatrix:
        constraints = self._constraints
        coefficient_count = constraints.shape[1]
        precision = self._compute_information(position, workspace)
        slack = constraints @ position[:coefficient_count]
        barrier_precision = constraints.T * (_BARRIER_WEIGHT / (slack**2 + _MIN_SLACK**2)) @ constraints
        prior_precision = np.diag(self._target.prior_precision.clip(min=_MIN_PRIOR_PRECISION))
        precision[:coefficient_count, :coefficient_count] += barrier_precision + prior_precision
        inverse_factor, _ = scipy.linalg.lapack.dtrtri(np.linalg.cholesky(precision), lower=True)
        covariance = inverse_factor.T @ inverse_factor
        reflection_direction = constraints @ covariance[:coefficient_count]
        return MassMatrix(
            covariance=covariance,
            covariance_factor=np.ascontiguousarray(inverse_factor.T),
            reflection_direction=reflection_direction,
            reflection_rates=reflection_direction[:, :coefficient_count] @ constraints.T,
        )

    def _compute_information(self, position: np.ndarray, workspace: LikelihoodWorkspace) -> np.ndarray:
        """[coordinate, coordinate] of the responses and of the class proportions' prior."""
        model, rows, target = self._model, self._rows, self._target
        coefficient_count = len(model.terms)
        class_coordinates = position[coefficient_count:].reshape(len(model.groups), -1)
        root_intensities = compute_root_intensities(class_coordinates)
        probabilities = model.compute_success_probabilities(position[:coefficient_count])
        proportions = root_intensities**2 / (root_intensities**2).sum(1, keepdims=True)
        compute_pattern_likelihoods(target.trie, workspace, probabilities[None], proportions)
        row_count = len(rows.weight)
        posterior = np.empty((row_count, root_intensities.shape[1]))
        write_posteriors(target.trie, workspace, posterior, np.empty(row_count))

        # A response y has the score (y − probability)·scaled_design[latent_group].
        scaled_design = self._design / np.where(target.is_logit, 1, 1 - probabilities)[:, None]
        scores = np.zeros((row_count, len(position)))
        trial_counts = np.zeros(len(probabilities))
        for responses, latent_groups in zip(rows.responses.T, model.latent_group_index, strict=True):
            column_indices = np.flatnonzero(scaled_design[latent_groups].any(0))
            term_slice = slice(column_indices[0], column_indices[-1] + 1)
            class_design = scaled_design[latent_groups, term_slice]
            scores[:, term_slice] += (responses == 1)[:, None] * (posterior @ class_design)
            class_design *= probabilities[latent_groups, None]
            scores[:, term_slice] -= (responses >= 0)[:, None] * (posterior @ class_design)
            np.add.at(trial_counts, latent_groups, (rows.weight * (responses >= 0)) @ posterior)
        # d log intensity / d coordinate, [group, class].
        log_derivatives = 2 * scipy.special.expit(SHARPNESS * class_coordinates) / root_intensities
        is_member = rows.group[:, None] == np.arange(len(root_intensities))
        class_scores = is_member[:, :, None] * posterior[:, None] * log_derivatives
        scores[:, coefficient_count:] = class_scores.reshape(row_count, -1)
        scores *= np.sqrt(rows.weight)[:, None]

        class_counts = (is_member.T * rows.weight) @ posterior
        class_information = (_COMPLETE_DATA_WEIGHT * class_counts + target.concentration) * log_derivatives**2
        variances = _COMPLETE_DATA_WEIGHT * trial_counts * probabilities * (1 - probabilities)
        return (1 - _COMPLETE_DATA_WEIGHT) * (scores.T @ scores) + scipy.linalg.block_diag(
            scaled_design.T * variances @ scaled_design, np.diag(class_information.ravel())
        )
