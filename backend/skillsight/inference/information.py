"""The sampling covariance of an EM estimate, from the outer product of the score vectors."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, polar

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.inference.covariate_scores import iterate_covariate_scores
from skillsight.inference.person_posterior import JOINT_DRAW_COUNT
from skillsight.inference.score_vectors import iterate_score_vectors
from skillsight.model import Link, Model, Parameters
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.model.stacking import stack_occasions

# A subsample with this many responses to each item changes its standard errors by less than 1%.
_SUBSAMPLE_SIZE = 20_000
# Added to the unit diagonal of the scaled information matrix, which may be singular.
_RIDGE = 1e-11
# The precisions of the samplers' flat priors: a uniform probability, and N(0, 4) on any other scale.
_PROBABILITY_PRECISION = 12
_UNBOUNDED_PRECISION = 1 / 4


class Information(NamedTuple):
    """The matrices are [parameter, parameter], in the order of the score vectors.

    score_covariance      differs from `matrix` only with sampling weights, and is None without them
    item_parameter_count  the coefficients and the testlets' standard deviations, which come first
    is_free               bool [parameter]. A fixed parameter has no error, and a row of the identity matrix
    """

    matrix: np.ndarray
    score_covariance: np.ndarray | None
    item_parameter_count: int
    is_free: np.ndarray

    def compute_item_covariance(self) -> np.ndarray:
        return self.compute_covariance(np.eye(len(self.matrix), self.item_parameter_count))

    def compute_covariance(self, jacobian: np.ndarray) -> np.ndarray:
        """Of the quantities whose derivatives are `jacobian` [parameter, quantity], by the delta method.

        With sampling weights, it is the sandwich estimator. An unidentified quantity has a huge variance.
        """
        jacobian = jacobian * self.is_free[:, None]
        solution = _solve_regularized(self.matrix, jacobian)
        covariance = jacobian.T @ solution
        if self.score_covariance is not None:
            covariance += solution.T @ (self.score_covariance - self.matrix) @ solution
        return covariance

    def sample_errors(self, model: Model, seed: int) -> np.ndarray:
        """[parameter, draw] normal errors of the estimate. Flat priors bound the unidentified directions."""
        precisions = np.full(len(self.matrix), _UNBOUNDED_PRECISION)
        for item_model, coefficient_slice in zip(model.item_models, model.coefficient_slices, strict=True):
            if item_model.design.link is Link.IDENTITY:
                precisions[coefficient_slice] = _PROBABILITY_PRECISION
        # Orthogonalized, so that the sample covariance is exact where there are more draws than parameters.
        normals = np.random.default_rng(seed).standard_normal((len(precisions), JOINT_DRAW_COUNT))
        normals = polar(normals, "left" if len(normals) < JOINT_DRAW_COUNT else "right")[0]
        normals *= np.sqrt(max(normals.shape))
        score_covariance = self.matrix if self.score_covariance is None else self.score_covariance
        ridge = np.diag(precisions + _RIDGE * score_covariance.diagonal())
        scores = np.linalg.cholesky(score_covariance + ridge) @ normals
        return _solve_regularized(self.matrix + ridge, scores * self.is_free[:, None])


def compute_covariance(
    model: Model, parameters: Parameters, encoded: EncodedResponses, items_only: bool = False
) -> np.ndarray:
    """The covariance of the coefficients, followed by the testlets' standard deviations."""
    return compute_information(model, parameters, encoded, items_only).compute_item_covariance()


def compute_information(
    model: Model, parameters: Parameters, encoded: EncodedResponses, items_only: bool = False
) -> Information:
    """`items_only` treats the structural parameters as known, as the classic DINA standard errors do."""
    model, encoded = stack_occasions(model, encoded)
    item_parameter_count = len(parameters.coefficients) + len(parameters.testlet_sd)
    student_count = len(encoded.weight)
    subsample = _select_subsample(encoded)
    scale = student_count / len(subsample.weight)
    is_weighted = np.ptp(encoded.weight) > 0

    information = np.zeros((1, 1))
    score_covariance = np.zeros((1, 1))
    fixed_indices = np.flatnonzero(model.is_fixed)
    iterate_scores = iterate_covariate_scores if model.covariates else iterate_score_vectors
    for rows, scores in iterate_scores(model, parameters, subsample, student_count):
        scores[:, fixed_indices] = 0
        if items_only:
            scores = scores[:, :item_parameter_count]
        if is_weighted:
            weights = subsample.weight[rows, None]
            scores *= np.sqrt(weights)
            score_covariance = score_covariance + scale * scores.T @ (scores * weights)
        information = information + scale * (scores.T @ scores)
    prior_information = _compute_prior_information(model, parameters.coefficients)
    information[np.diag_indices(len(prior_information))] += prior_information
    information[fixed_indices, fixed_indices] = 1
    is_free = ~np.isin(np.arange(len(information)), fixed_indices)
    return Information(information, score_covariance if is_weighted else None, item_parameter_count, is_free)


def _solve_regularized(information: np.ndarray, right_hand_sides: np.ndarray) -> np.ndarray:
    """`information`⁻¹ @ `right_hand_sides`, with diagonal scaling and a ridge."""
    scales = np.sqrt(information.diagonal().clip(min=1e-30))
    factor = cho_factor(information / scales / scales[:, None] + _RIDGE * np.eye(len(scales)))
    return cho_solve(factor, right_hand_sides / scales[:, None]) / scales[:, None]


def _compute_prior_information(model: Model, coefficients: np.ndarray) -> np.ndarray:
    """The curvature [coefficient] of the negative log prior."""
    information = np.zeros(len(coefficients))
    for index, (term, prior) in enumerate(zip(model.terms, model.priors.coefficients, strict=True)):
        if prior.family == "normal":
            information[index] = 1 / prior.b
        elif prior.family == "beta":
            value = np.clip(term.to_native(coefficients[index]), MIN_PROBABILITY, 1 - MIN_PROBABILITY)
            native_curvature = (prior.a - 1) / value**2 + (prior.b - 1) / (1 - value) ** 2
            information[index] = native_curvature * term.compute_native_derivative(value) ** 2
    return information


def _select_subsample(encoded: EncodedResponses) -> EncodedResponses:
    """A seeded random subset in which the smallest group or item step has about `_SUBSAMPLE_SIZE` rows."""
    row_count = len(encoded.responses)
    if row_count <= _SUBSAMPLE_SIZE:
        return encoded
    response_counts = np.count_nonzero(encoded.responses != MISSING, axis=0)
    min_count = min(response_counts.min(), np.bincount(encoded.group).min())
    is_selected = np.random.default_rng(0).random(row_count) * min_count < _SUBSAMPLE_SIZE
    return encoded.take(np.flatnonzero(is_selected))
