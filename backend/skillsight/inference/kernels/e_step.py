"""The loops over rows. They read the workspace that `compute_pattern_likelihoods` has filled."""

import numpy as np
from numba import njit

from skillsight.inference.kernels.pattern_likelihoods import (
    MIN_LIKELIHOOD,
    LikelihoodWorkspace,
    accumulate_counts,
    compute_pattern_likelihoods,
)
from skillsight.inference.kernels.response_trie import ResponseTrie
from skillsight.numerics.jit import jit_entry
from skillsight.numerics.simd import LANE_COUNT, broadcast, load, reduce_sum, store

# The product of a factor and a running product that exceed these bounds cannot underflow.
_MIN_FACTOR = 1e-100
_MIN_RUNNING_PRODUCT = 1e-200


@njit(inline="always")
def compute_joint_likelihood(
    leaves: np.ndarray, rescale_offsets: np.ndarray, likelihood: np.ndarray, row: int, joint: np.ndarray
) -> tuple[float, float]:
    """Fills `joint` [1, class] with P(responses of `row`, class) / scale, where the scale prevents underflow.

    Returns the sum of `joint`, and log(scale).
    """
    marginal_likelihood = 1.0
    log_scale = 0.0
    for segment in range(len(rescale_offsets) - 1):
        start_block = rescale_offsets[segment]
        stop_block = rescale_offsets[segment + 1]
        lane_sums = broadcast(0.0)
        if segment:
            log_scale += np.log(marginal_likelihood)
        for column in range(0, joint.shape[1], LANE_COUNT):
            # An unsigned index avoids numba's check for negative indices.
            product = load(likelihood, leaves[row, np.uint64(start_block)], column)
            if segment:
                product *= load(joint, 0, column) * broadcast(1 / marginal_likelihood)
            for block in range(start_block + 1, stop_block):
                product *= load(likelihood, leaves[row, np.uint64(block)], column)
            store(joint, 0, column, product)
            lane_sums += product
        marginal_likelihood = max(reduce_sum(lane_sums), MIN_LIKELIHOOD)
    return marginal_likelihood, log_scale


@jit_entry
def accumulate_posteriors(trie: ResponseTrie, workspace: LikelihoodWorkspace) -> float:
    """Adds each row's weighted posterior to `workspace.posterior_weight`, and returns the log-likelihood."""
    leaves = trie.leaves
    rescale_offsets = trie.rescale_offsets
    weights = trie.weight
    likelihood = workspace.likelihood
    posterior_weight = workspace.posterior_weight
    joint = workspace.joint
    log_likelihood = 0.0
    running_product = 1.0
    for row in range(len(leaves)):
        marginal_likelihood, log_scale = compute_joint_likelihood(
            leaves, rescale_offsets, likelihood, row, joint
        )
        weight = weights[row]
        normalizer = broadcast(weight / marginal_likelihood)
        for column in range(0, joint.shape[1], LANE_COUNT):
            posterior = load(joint, 0, column) * normalizer
            for block in range(leaves.shape[1]):
                leaf = leaves[row, block]
                store(posterior_weight, leaf, column, load(posterior_weight, leaf, column) + posterior)
        # A logarithm can cost as much as the rest of the row, so marginals are multiplied first.
        if weight == 1 and marginal_likelihood > _MIN_FACTOR and running_product > _MIN_RUNNING_PRODUCT:
            running_product *= marginal_likelihood
            log_likelihood += log_scale
        else:
            log_likelihood += weight * (np.log(marginal_likelihood) + log_scale)
            if running_product <= _MIN_RUNNING_PRODUCT:
                log_likelihood += np.log(running_product)
                running_product = 1.0
    return log_likelihood + np.log(running_product)


@jit_entry
def write_posteriors(
    trie: ResponseTrie, workspace: LikelihoodWorkspace, posterior: np.ndarray, log_likelihood: np.ndarray
) -> None:
    """Fills `posterior` [row, class], which may have no columns, and `log_likelihood` [row]."""
    leaves = trie.leaves
    rescale_offsets = trie.rescale_offsets
    likelihood = workspace.likelihood
    joint = workspace.joint
    for row in range(len(leaves)):
        marginal_likelihood, log_scale = compute_joint_likelihood(
            leaves, rescale_offsets, likelihood, row, joint
        )
        log_likelihood[row] = np.log(marginal_likelihood) + log_scale
        for class_index in range(posterior.shape[1]):
            posterior[row, class_index] = joint[0, class_index] / marginal_likelihood


@jit_entry
def run_e_step(
    trie: ResponseTrie,
    workspace: LikelihoodWorkspace,
    probabilities: np.ndarray,
    class_proportions: np.ndarray,
    response_counts: np.ndarray,
    class_counts: np.ndarray,
) -> float:
    """Fills the expected counts of `accumulate_counts`, and returns the log-likelihood."""
    compute_pattern_likelihoods(trie, workspace, probabilities, class_proportions)
    log_likelihood = accumulate_posteriors(trie, workspace)
    accumulate_counts(trie, workspace, probabilities, response_counts, class_counts)
    return log_likelihood
