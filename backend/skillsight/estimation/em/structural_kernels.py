"""The compiled E-step and M-step of the structural model.

A logistic structure is itself a latent class model, so it reuses the likelihood kernels: the attributes
take the role of items, the profiles of rows, and the quadrature nodes of θ of classes.
"""

from typing import NamedTuple

import numpy as np

from skillsight.estimation.em.buffers import CountBuffers, ParameterBuffers
from skillsight.inference.kernels.e_step import run_e_step, write_posteriors
from skillsight.inference.kernels.pattern_likelihoods import LikelihoodWorkspace, compute_pattern_likelihoods
from skillsight.inference.kernels.response_trie import ResponseTrie
from skillsight.numerics.jit import jit_entry, jit_internal

# A class proportion of exactly 0 would be a fixed point of EM.
_MIN_CLASS_COUNT = 1e-10


class StructuralWorkspace(NamedTuple):
    """One run's structural arrays. It has the same type in every structure, so that EM compiles once.

    prior_counts     [class] the pseudo-counts of the saturated structure's Dirichlet prior
    profile_trie     the profiles as responses, MISSING where a prerequisite is unmet; its weights are mutable
    class_index      [profile]
    ability_weights  [1, ability_node]
    """

    is_saturated: bool
    prior_counts: np.ndarray
    profile_trie: ResponseTrie
    likelihoods: LikelihoodWorkspace
    class_index: np.ndarray
    ability_weights: np.ndarray


@jit_internal
def update_saturated_proportions(
    prior_counts: np.ndarray, class_counts: np.ndarray, class_proportions: np.ndarray
) -> float:
    """Fills `class_proportions` [group, class] with the posterior mode, and returns the log prior."""
    log_prior = 0.0
    for group in range(len(class_proportions)):
        proportions = class_proportions[group]
        total_count = 0.0
        for class_index in range(len(prior_counts)):
            count = class_counts[group, class_index] + prior_counts[class_index]
            proportions[class_index] = max(count, _MIN_CLASS_COUNT)
            total_count += proportions[class_index]
        for class_index in range(len(prior_counts)):
            proportions[class_index] /= total_count
            if prior_counts[class_index]:
                log_prior += prior_counts[class_index] * np.log(proportions[class_index])
    return log_prior


@jit_entry
def update_logistic_proportions(workspace: StructuralWorkspace, parameters: ParameterBuffers) -> None:
    """Fills the profile and class proportions of `parameters` from its attribute probabilities."""
    trie = workspace.profile_trie
    class_proportions = parameters.class_proportions
    class_proportions[:] = 1e-300
    for group in range(len(class_proportions)):
        probabilities = parameters.attribute_probabilities[group]
        compute_pattern_likelihoods(trie, workspace.likelihoods, probabilities, workspace.ability_weights)
        # This writes the logarithms of the profile proportions.
        profile_proportions = parameters.profile_proportions[group]
        write_posteriors(trie, workspace.likelihoods, np.empty((0, 0)), profile_proportions)
        for profile, class_index in enumerate(workspace.class_index):
            profile_proportions[profile] = np.exp(profile_proportions[profile])
            class_proportions[group, class_index] += profile_proportions[profile]


@jit_internal
def compute_attribute_counts(
    workspace: StructuralWorkspace, parameters: ParameterBuffers, counts: CountBuffers
) -> None:
    """Fills the attribute counts of `counts` from its class counts."""
    profile_counts = workspace.profile_trie.weight
    for group in range(len(counts.class_counts)):
        for profile, class_index in enumerate(workspace.class_index):
            profile_counts[profile] = (
                counts.class_counts[group, class_index]
                * parameters.profile_proportions[group, profile]
                / parameters.class_proportions[group, class_index]
            )
        run_e_step(
            workspace.profile_trie,
            workspace.likelihoods,
            parameters.attribute_probabilities[group],
            workspace.ability_weights,
            counts.attribute_counts[group],
            np.empty((1, 0)),
        )
