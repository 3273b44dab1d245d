"""The two-parameter logistic model (2PL), as a baseline that has one ability and no skills.

logit P(correct) = intercept + slope·θ. It is fitted by variational EM: θ is integrated on a grid, and each
item has a normal posterior. The items' normal prior is estimated too, which regularizes small samples.
"""

import numpy as np
from scipy.special import expit, log_expit, softmax

from skillsight.model.quadrature import ABILITY_QUADRATURE

_MAX_ITERATIONS = 150
_TOLERANCE = 1e-3
# The hyperprior of (intercept, slope), with the weight of `_HYPERPRIOR_ITEM_COUNT` items.
_HYPERPRIOR_MEAN = np.array([0.0, 1.2])
_HYPERPRIOR_VARIANCE = np.array([2.0, 0.25])
_HYPERPRIOR_ITEM_COUNT = 2
_MAX_NEWTON_STEP = 1.0


def predict_from_single_ability(correct: np.ndarray, incorrect: np.ndarray, group: np.ndarray) -> np.ndarray:
    """P(correct) [student, item] given the responses, which are indicators [student, item].

    Each value of `group` [student] has its own mean ability.
    """
    correct = correct.astype(float)
    incorrect = incorrect.astype(float)
    nodes = ABILITY_QUADRATURE.nodes
    design = np.column_stack([np.ones(len(nodes)), nodes])
    item_count = correct.shape[1]
    prior_mean = _HYPERPRIOR_MEAN
    prior_variance = _HYPERPRIOR_VARIANCE
    coefficients = np.tile(prior_mean, (item_count, 1))
    coefficients[:, 0] = np.log((correct.sum(0) + 1) / (incorrect.sum(0) + 1))
    group_means = np.zeros(group.max() + 1)
    for _ in range(_MAX_ITERATIONS):
        logits = coefficients @ design.T
        log_likelihoods = correct @ log_expit(logits) + incorrect @ log_expit(-logits)
        posterior = softmax(log_likelihoods - (nodes - group_means[group, None]) ** 2 / 2, axis=1)
        abilities = posterior @ nodes
        group_means = np.bincount(group, abilities - abilities.mean()) / (np.bincount(group) + 1)

        # One Newton step for each item, on the expected counts [item, node].
        correct_counts = correct.T @ posterior
        response_counts = correct_counts + incorrect.T @ posterior
        probabilities = expit(logits)
        gradients = (correct_counts - response_counts * probabilities) @ design
        gradients -= (coefficients - prior_mean) / prior_variance
        curvatures = response_counts * probabilities * (1 - probabilities)
        covariances = np.linalg.inv(design.T * curvatures[:, None] @ design + np.diag(1 / prior_variance))
        newton_steps = np.matvec(covariances, gradients).clip(-_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
        coefficients += newton_steps

        total_count = item_count + _HYPERPRIOR_ITEM_COUNT
        prior_mean = (coefficients.sum(0) + _HYPERPRIOR_ITEM_COUNT * _HYPERPRIOR_MEAN) / total_count
        squared_deviations = (coefficients - prior_mean) ** 2 + covariances.diagonal(0, 1, 2)
        prior_variance = (
            squared_deviations.sum(0) + _HYPERPRIOR_ITEM_COUNT * _HYPERPRIOR_VARIANCE
        ) / total_count
        if np.abs(newton_steps).max() < _TOLERANCE:
            break
    # The probit approximation to the mean of a logistic function of a normal variable.
    logit_variances = np.einsum("na,iab,nb->in", design, covariances, design)
    return posterior @ expit(coefficients @ design.T / np.sqrt(1 + np.pi / 8 * logit_variances)).T
