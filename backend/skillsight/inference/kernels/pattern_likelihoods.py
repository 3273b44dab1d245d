"""The two traversals of the response trie: likelihoods from the roots down, and counts from the leaves up."""

from typing import NamedTuple

import numpy as np

from skillsight.inference.kernels.response_trie import ResponseTrie
from skillsight.numerics.jit import jit_entry, jit_internal
from skillsight.numerics.simd import LANE_COUNT, broadcast, load, store

# The lower bound of a likelihood that is used as a divisor.
MIN_LIKELIHOOD = 1e-300


class LikelihoodWorkspace(NamedTuple):
    """The buffers of one thread. The axis [class] is padded to a multiple of LANE_COUNT.

    likelihood          [trie_node, class] P(pattern | class), times P(class) in block 0
    posterior_weight    [trie_node, class] the expected or sampled number of students with the pattern
    outcome_table          [2·item_step + response, class] probabilities or counts, depending on the traversal
    joint               [1, class] P(responses, class) of the current row
    at_quadrature_node  [2, trie_node, class] the likelihood and the posterior weight at one testlet effect
    """

    likelihood: np.ndarray
    posterior_weight: np.ndarray
    outcome_table: np.ndarray
    joint: np.ndarray
    at_quadrature_node: np.ndarray


def allocate_workspace(trie: ResponseTrie) -> LikelihoodWorkspace:
    step_count, class_count = trie.latent_group_index.shape
    trie_size = len(trie.parent)
    conditional_row_count = trie_size if len(trie.quadrature_weights) > 1 else 0
    outcome_start = 2 * trie_size
    joint_row = outcome_start + 2 * step_count
    buffer = _allocate_aligned(joint_row + 1 + 2 * conditional_row_count, class_count)
    return LikelihoodWorkspace(
        likelihood=buffer[:trie_size],
        posterior_weight=buffer[trie_size:outcome_start],
        outcome_table=buffer[outcome_start:joint_row],
        joint=buffer[joint_row : joint_row + 1],
        at_quadrature_node=buffer[joint_row + 1 :].reshape(2, conditional_row_count, class_count),
    )


def _allocate_aligned(row_count: int, column_count: int) -> np.ndarray:
    """A matrix of zeros that starts on a cache line, which makes SIMD loads 1.5 times as fast."""
    size = row_count * column_count
    buffer = np.zeros(size + LANE_COUNT)
    start = -buffer.ctypes.data // buffer.itemsize % LANE_COUNT
    return buffer[start : start + size].reshape(row_count, column_count)


@jit_entry
def compute_pattern_likelihoods(
    trie: ResponseTrie,
    workspace: LikelihoodWorkspace,
    probabilities: np.ndarray,
    class_proportions: np.ndarray,
) -> None:
    """Fills `workspace.likelihood`, and clears `workspace.posterior_weight`.

    `probabilities` is [node, latent_group], and `class_proportions` is [group, class].
    """
    likelihood = workspace.likelihood
    outcome_table = workspace.outcome_table
    group_count, class_count = class_proportions.shape
    for group in range(group_count):
        for class_index in range(class_count):
            likelihood[group, class_index] = class_proportions[group, class_index]
    unit_root = group_count
    likelihood[unit_root] = 1.0
    workspace.posterior_weight[:] = 0.0
    testlet_start = trie.block_offsets[trie.plain_block_count]
    trie_size = len(likelihood)
    _propagate_likelihoods(trie, outcome_table, probabilities[0], likelihood, unit_root + 1, testlet_start)
    if testlet_start == trie_size:
        return

    # Integrate over each testlet's effect.
    node_likelihood = workspace.at_quadrature_node[0]
    node_likelihood[unit_root] = 1.0
    likelihood[testlet_start:] = 0.0
    for node, weight in enumerate(trie.quadrature_weights):
        _propagate_likelihoods(
            trie, outcome_table, probabilities[node], node_likelihood, testlet_start, trie_size
        )
        for trie_node in range(testlet_start, trie_size):
            for column in range(0, likelihood.shape[1], LANE_COUNT):
                summand = broadcast(weight) * load(node_likelihood, trie_node, column)
                store(likelihood, trie_node, column, load(likelihood, trie_node, column) + summand)


@jit_entry
def accumulate_counts(
    trie: ResponseTrie,
    workspace: LikelihoodWorkspace,
    probabilities: np.ndarray,
    response_counts: np.ndarray,
    class_counts: np.ndarray,
) -> None:
    """Fills `response_counts` [node, latent_group, response] and `class_counts` [group, class].

    They are computed from `workspace.posterior_weight`, which is overwritten.
    """
    posterior_weight = workspace.posterior_weight
    outcome_table = workspace.outcome_table
    group_count, class_count = class_counts.shape
    testlet_start = trie.block_offsets[trie.plain_block_count]
    trie_size = len(posterior_weight)
    response_counts[:] = 0.0
    _propagate_counts(
        trie, outcome_table, response_counts[0], posterior_weight, group_count + 1, testlet_start
    )
    for group in range(group_count):
        for class_index in range(class_count):
            class_counts[group, class_index] = posterior_weight[group, class_index]
    if testlet_start == trie_size:
        return

    # Distribute a testlet pattern's weight over the quadrature nodes by P(node | pattern, class).
    likelihood = workspace.likelihood
    node_likelihood = workspace.at_quadrature_node[0]
    node_weight = workspace.at_quadrature_node[1]
    for trie_node in range(testlet_start, trie_size):
        for class_index in range(class_count):
            posterior_weight[trie_node, class_index] /= max(
                likelihood[trie_node, class_index], MIN_LIKELIHOOD
            )
    for node, weight in enumerate(trie.quadrature_weights):
        _propagate_likelihoods(
            trie, outcome_table, probabilities[node], node_likelihood, testlet_start, trie_size
        )
        for trie_node in range(testlet_start, trie_size):
            for column in range(0, posterior_weight.shape[1], LANE_COUNT):
                joint = broadcast(weight) * load(node_likelihood, trie_node, column)
                store(node_weight, trie_node, column, load(posterior_weight, trie_node, column) * joint)
        _propagate_counts(trie, outcome_table, response_counts[node], node_weight, testlet_start, trie_size)


@jit_internal
def _propagate_likelihoods(
    trie: ResponseTrie,
    outcome_table: np.ndarray,
    probabilities: np.ndarray,
    likelihood: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Sets the `likelihood` of the trie nodes in [`start`, `stop`) to their parent's times P(outcome)."""
    latent_group_index = trie.latent_group_index
    step_count, class_count = latent_group_index.shape
    for step in range(step_count):
        for class_index in range(class_count):
            outcome_table[2 * step + 1, class_index] = probabilities[latent_group_index[step, class_index]]
        for column in range(0, class_count, LANE_COUNT):
            complement = broadcast(1.0) + broadcast(-1.0) * load(outcome_table, 2 * step + 1, column)
            store(outcome_table, 2 * step, column, complement)
    for trie_node in range(start, stop):
        parent = trie.parent[trie_node]
        outcome = trie.outcome[trie_node]
        for column in range(0, class_count, LANE_COUNT):
            product = load(likelihood, parent, column) * load(outcome_table, outcome, column)
            store(likelihood, trie_node, column, product)


@jit_internal
def _propagate_counts(
    trie: ResponseTrie,
    outcome_table: np.ndarray,
    response_counts: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Adds the `weights` of the trie nodes in [`start`, `stop`) to their parents and to `response_counts`."""
    latent_group_index = trie.latent_group_index
    step_count, class_count = latent_group_index.shape
    outcome_table[:] = 0.0
    for trie_node in range(stop - 1, start - 1, -1):
        parent = trie.parent[trie_node]
        outcome = trie.outcome[trie_node]
        for column in range(0, class_count, LANE_COUNT):
            weight = load(weights, trie_node, column)
            store(weights, parent, column, load(weights, parent, column) + weight)
            store(outcome_table, outcome, column, load(outcome_table, outcome, column) + weight)
    # With the item steps innermost, consecutive additions have different targets and can be pipelined.
    for class_index in range(class_count):
        for step in range(step_count):
            response_counts[latent_group_index[step, class_index], 0] += outcome_table[2 * step, class_index]
            response_counts[latent_group_index[step, class_index], 1] += outcome_table[
                2 * step + 1, class_index
            ]
