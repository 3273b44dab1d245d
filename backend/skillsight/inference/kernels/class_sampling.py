"""Samples each student's latent class from its posterior, by inverse transform sampling."""

import numpy as np

from skillsight.inference.kernels.e_step import compute_joint_likelihood
from skillsight.inference.kernels.pattern_likelihoods import LikelihoodWorkspace
from skillsight.inference.kernels.response_trie import ResponseTrie
from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.simd import LANE_COUNT, broadcast, count_prefix_sums_at_most, load, reduce_sum

# Keeps the variate strictly below the total, so that rounding never selects a padding column.
_MAX_QUANTILE = 1 - 1e-12


@jit_no_alloc
def sample_classes(
    rng: np.random.Generator, trie: ResponseTrie, workspace: LikelihoodWorkspace, sampled_classes: np.ndarray
) -> None:
    """Adds a sampled class for each student to `workspace.posterior_weight`.

    Call it after `compute_pattern_likelihoods`. A row represents `trie.weight[row]` students, and
    `sampled_classes` [row] receives the class of the last.
    """
    leaves = trie.leaves
    joint_likelihood = workspace.joint
    for row in range(len(leaves)):
        marginal, _ = compute_joint_likelihood(
            leaves, trie.rescale_offsets, workspace.likelihood, row, joint_likelihood
        )
        for _ in range(int(trie.weight[row])):
            variate = rng.random() * marginal * _MAX_QUANTILE
            # A branch-free search for the SIMD vector in which the cumulative sum passes the variate.
            vector_start = 0
            preceding_sum = 0.0
            cumulative_sum = 0.0
            for column in range(0, joint_likelihood.shape[1] - LANE_COUNT, LANE_COUNT):
                cumulative_sum += reduce_sum(load(joint_likelihood, 0, column))
                vector_start += LANE_COUNT * (cumulative_sum <= variate)
                preceding_sum = cumulative_sum if cumulative_sum <= variate else preceding_sum
            lane = count_prefix_sums_at_most(
                load(joint_likelihood, 0, vector_start), broadcast(variate - preceding_sum)
            )
            class_index = vector_start + min(lane, LANE_COUNT - 1)
            sampled_classes[row] = class_index
            for block in range(leaves.shape[1]):
                workspace.posterior_weight[leaves[row, block], np.uint64(class_index)] += 1
