"""Binomial regression under linear inequality constraints, by Newton's method with a line search.

The objective is concave on the identity, logit and log links. `priors` is [term] of `CoefficientPrior`
records, `counts` is [cell, outcome], and row r of `design` belongs to the cell `cells[r]`.
"""

import numpy as np

from skillsight.estimation.em.binomial import clip_probability, compute_binomial_log_likelihood
from skillsight.model import Link
from skillsight.numerics.elementary import dot
from skillsight.numerics.jit import jit_internal
from skillsight.numerics.quadratic_programming import solve_constrained_step

_MAX_ITERATIONS = 25
_DAMPING = 1e-5
_ARMIJO_FRACTION = 0.1
_BACKTRACKING_FACTOR = 0.3
_MIN_STEP_SIZE = 1e-4
_MIN_GAIN = 1e-11
# Convergence is quadratic, so the error is negligible after a step with a gain below this.
_FINAL_STEP_GAIN = 1e-3


@jit_internal
def fit_regression(
    link: int,
    design: np.ndarray,
    constraint_matrix: np.ndarray,
    lower_bounds: np.ndarray,
    priors: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
    coefficients: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Moves the feasible `coefficients` to the maximum in place, and fills `probabilities[cells]`."""
    term_count = len(coefficients)
    information = np.empty((term_count, term_count))
    gradient = np.empty(term_count)
    candidate = np.empty(term_count)
    step_bounds = np.empty(len(lower_bounds))
    objective = _evaluate_objective(link, design, priors, cells, counts, coefficients, probabilities)
    for _ in range(_MAX_ITERATIONS):
        for term in range(term_count):
            prior = priors[term]
            probability = _invert_link(link, coefficients[term])
            score, curvature = _compute_derivatives(
                link, probability, prior.failure_count, prior.success_count
            )
            gradient[term] = score - prior.precision * (coefficients[term] - prior.mean)
            for column in range(term):
                information[term, column] = 0.0
            information[term, term] = curvature + prior.precision + _DAMPING
        for row, cell in enumerate(cells):
            score, curvature = _compute_derivatives(
                link, probabilities[cell], counts[cell, 0], counts[cell, 1]
            )
            for term in range(term_count):
                if design[row, term] != 0:
                    gradient[term] += score * design[row, term]
                    for column in range(term + 1):
                        information[term, column] += curvature * design[row, term] * design[row, column]

        for constraint in range(len(lower_bounds)):
            constraint_value = dot(coefficients, constraint_matrix[constraint])
            step_bounds[constraint] = min(lower_bounds[constraint] - constraint_value, 0.0)
        step = solve_constrained_step(information, gradient, constraint_matrix, step_bounds)
        predicted_gain = dot(gradient, step)
        if not predicted_gain > _MIN_GAIN:
            break

        # If the search fails, a last evaluation with step size 0 restores the probabilities.
        step_size = 1.0
        while step_size:
            step_size = step_size if step_size > _MIN_STEP_SIZE else 0.0
            for term in range(term_count):
                candidate[term] = coefficients[term] + step_size * step[term]
            candidate_objective = _evaluate_objective(
                link, design, priors, cells, counts, candidate, probabilities
            )
            required_gain = _ARMIJO_FRACTION * step_size * predicted_gain
            if candidate_objective >= objective + required_gain - 1e-13 * abs(objective):
                break
            step_size *= _BACKTRACKING_FACTOR
        for term in range(term_count):
            coefficients[term] = candidate[term]
        objective = candidate_objective
        if predicted_gain < _FINAL_STEP_GAIN or not step_size:
            break


@jit_internal
def compute_log_prior(link: int, priors: np.ndarray, coefficients: np.ndarray) -> float:
    """Up to an additive constant."""
    log_prior = 0.0
    for term, coefficient in enumerate(coefficients):
        prior = priors[term]
        log_prior -= prior.precision * (coefficient - prior.mean) ** 2 / 2
        if prior.failure_count or prior.success_count:
            log_prior += compute_binomial_log_likelihood(
                _invert_link(link, coefficient), prior.failure_count, prior.success_count
            )
    return log_prior


@jit_internal
def _evaluate_objective(
    link: int,
    design: np.ndarray,
    priors: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
    coefficients: np.ndarray,
    probabilities: np.ndarray,
) -> float:
    """Fills `probabilities[cells]`, and returns the log-likelihood plus the log prior."""
    objective = compute_log_prior(link, priors, coefficients)
    for row, cell in enumerate(cells):
        predictor = 0.0
        for term in range(len(coefficients)):
            predictor += design[row, term] * coefficients[term]
        probabilities[cell] = _invert_link(link, predictor)
        objective += compute_binomial_log_likelihood(probabilities[cell], counts[cell, 0], counts[cell, 1])
    return objective


@jit_internal
def _invert_link(link: int, predictor: float) -> float:
    if link == Link.LOGIT:
        return clip_probability(1 / (1 + np.exp(-predictor)))
    return clip_probability(np.exp(predictor) if link == Link.LOG else predictor)


@jit_internal
def _compute_derivatives(
    link: int, probability: float, failure_count: float, success_count: float
) -> tuple[float, float]:
    """The first derivative and the negated second derivative of the log-likelihood in the predictor."""
    complement = 1 - probability
    if link == Link.LOGIT:
        score = success_count * complement - failure_count * probability
        curvature = (success_count + failure_count) * probability * complement
    elif link == Link.LOG:
        score = success_count - failure_count * probability / complement
        curvature = failure_count * probability / complement**2
    else:
        score = success_count / probability - failure_count / complement
        curvature = success_count / probability**2 + failure_count / complement**2
    return score, curvature
