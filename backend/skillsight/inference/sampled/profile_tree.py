"""Sums over each row's profiles at its θ, on a binary tree that splits on one attribute at each node."""

from typing import NamedTuple

import numpy as np

from skillsight.inference.sampled.attributes import assign_patterns
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout, SparseResponses, compute_step_patterns
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.inference.sampled.random_effects import RandomEffectLayout
from skillsight.model import Model
from skillsight.numerics.elementary import exp, log
from skillsight.numerics.jit import jit_internal, jit_no_alloc
from skillsight.numerics.simd import LANE_COUNT, broadcast, load, pad_to_lanes, store

# An internal node: the attribute that it splits on, and the indices of its two children.
_SPLIT = np.dtype([("attribute", np.int64), ("not_mastered_child", np.int64), ("mastered_child", np.int64)])
# Keeps P(not mastered | θ) from rounding to 0.
_MAX_LOGIT = 30.0
_MIN_LIKELIHOOD = 1e-300


class ProfileTree(NamedTuple):
    """The axis [tree_node] has the splits, each before its children, and then one leaf for each profile.

    splits                    [split] of `_SPLIT`
    profiles                  bool [profile, attribute]
    unmet_prerequisite_count  [profile, attribute]
    step_patterns             [item_step, profile]
    likelihood                [profile, padded row] of the responses, given the random effects
    prior_probability         [attribute, padded row] P(mastered | θ, prerequisites)
    gradient                  [attribute, padded row] d log-likelihood / d logit of `prior_probability`
    marginal                  [1, padded row] workspace for the likelihood summed over profiles
    subtree_likelihood        [tree_node, lane] P(responses | tree node), for one SIMD block of rows
    path_probability          [tree_node, lane] P(tree node | θ), for the same rows
    """

    splits: np.ndarray
    profiles: np.ndarray
    unmet_prerequisite_count: np.ndarray
    step_patterns: np.ndarray
    likelihood: np.ndarray
    prior_probability: np.ndarray
    gradient: np.ndarray
    marginal: np.ndarray
    subtree_likelihood: np.ndarray
    path_probability: np.ndarray


def build_profile_tree(model: Model, row_count: int) -> ProfileTree:
    profiles = model.space.profiles
    assert profiles is not None
    profile_count, attribute_count = profiles.shape
    padded_row_count = pad_to_lanes(row_count)
    tree_node_count = 2 * profile_count - 1
    return ProfileTree(
        splits=_build_splits(profiles, model.attributes.topological_order),
        profiles=np.ascontiguousarray(profiles),
        unmet_prerequisite_count=~profiles @ model.attributes.prerequisites.T.astype(np.int64),
        step_patterns=compute_step_patterns(model, profiles),
        likelihood=np.ones((profile_count, padded_row_count)),
        prior_probability=np.ones((attribute_count, padded_row_count)),
        gradient=np.ones((attribute_count, padded_row_count)),
        marginal=np.ones((1, padded_row_count)),
        subtree_likelihood=np.ones((tree_node_count, LANE_COUNT)),
        path_probability=np.ones((tree_node_count, LANE_COUNT)),
    )


def _build_splits(profiles: np.ndarray, attribute_order: np.ndarray) -> np.ndarray:
    """[split] in preorder. Each splits on the first attribute in which its profiles differ."""
    splits = np.empty(len(profiles) - 1, _SPLIT)
    unused_indices = iter(range(len(splits)))

    def add_subtree(profile_indices: np.ndarray) -> int:
        if len(profile_indices) == 1:
            return len(splits) + profile_indices[0]
        subset = profiles[profile_indices]
        is_varying = subset.any(0) & ~subset.all(0)
        attribute = attribute_order[is_varying[attribute_order]][0]
        is_mastered = subset[:, attribute]
        tree_node = next(unused_indices)
        not_mastered_child = add_subtree(profile_indices[~is_mastered])
        mastered_child = add_subtree(profile_indices[is_mastered])
        splits[tree_node] = (attribute, not_mastered_child, mastered_child)
        return tree_node

    add_subtree(np.arange(len(profiles)))
    return splits


@jit_internal
def compute_profile_likelihoods(
    responses: SparseResponses,
    latent: LatentState,
    effects: RandomEffectLayout,
    log_probabilities: np.ndarray,
    tree: ProfileTree,
) -> None:
    """Fills `tree.likelihood`, scaled so that each row's maximum is 1.

    `log_probabilities` is flat [node, latent_group, response].
    """
    node_count = len(effects.nodes)
    profile_count = len(tree.likelihood)
    row_count = len(latent.ability)
    padded_profile_count = -(-profile_count // LANE_COUNT) * LANE_COUNT
    outcome_count = len(log_probabilities) // node_count
    log_likelihood = np.zeros((row_count, padded_profile_count))
    # One item step's log probabilities [2·node + response, profile], and the index of each table offset.
    step_table = np.zeros((2 * node_count, padded_profile_count))
    entry_by_offset = np.empty(len(log_probabilities), np.int64)
    for item_step in range(len(tree.step_patterns)):
        outcomes = responses.outcome_by_pattern[responses.pattern_offsets[item_step] :]
        has_effect = effects.effect_index[outcomes[0] // 2] >= 0
        for entry in range(2 * node_count if has_effect else 2):
            offset = entry // 2 * outcome_count + entry % 2
            entry_by_offset[offset] = entry
            for profile in range(profile_count):
                outcome = outcomes[tree.step_patterns[item_step, profile]]
                step_table[entry, profile] = log_probabilities[offset + outcome]
        start, stop = responses.observation_offsets[item_step], responses.observation_offsets[item_step + 1]
        for observation in range(np.uint64(start), np.uint64(stop)):
            row = responses.row[observation]
            entry = entry_by_offset[latent.table_offset[observation]]
            for lane in range(0, padded_profile_count, LANE_COUNT):
                total = load(log_likelihood, row, lane) + load(step_table, entry, lane)
                store(log_likelihood, row, lane, total)
    for row in range(row_count):
        maximum = log_likelihood[row, 0]
        for profile in range(profile_count):
            maximum = max(maximum, log_likelihood[row, profile])
        for profile in range(profile_count):
            tree.likelihood[profile, row] = log_likelihood[row, profile] - maximum
    for profile in range(profile_count):
        likelihood = tree.likelihood[profile]
        for row in range(row_count):
            likelihood[row] = exp(likelihood[row])


@jit_no_alloc
def marginalize_profiles(
    rows: RowLayout,
    parameters: LogisticParameters,
    tree: ProfileTree,
    ability: np.ndarray,
    log_likelihood: np.ndarray,
    ability_gradient: np.ndarray,
) -> None:
    """Fills `log_likelihood` [row] at `ability` [row], its `ability_gradient` [row] and `tree.gradient`."""
    attribute_count = len(tree.prior_probability)
    for group in range(len(parameters.slope)):
        group_ability = ability[rows.group_offsets[group] : rows.group_offsets[group + 1]]
        for attribute in range(attribute_count):
            probability = tree.prior_probability[attribute, rows.group_offsets[group] :]
            slope = parameters.slope[group, attribute]
            difficulty = parameters.difficulty[group, attribute]
            for row in range(len(group_ability)):
                probability[row] = 1 / (1 + exp(max(difficulty - slope * group_ability[row], -_MAX_LOGIT)))

    subtree_likelihood = tree.subtree_likelihood
    path_probability = tree.path_probability
    for lane in range(0, tree.prior_probability.shape[1], LANE_COUNT):
        _compute_subtree_likelihoods(tree, lane)
        store(tree.marginal, 0, lane, load(subtree_likelihood, 0, 0))
        for attribute in range(attribute_count):
            store(tree.gradient, attribute, lane, broadcast(0.0))
        for tree_node in range(len(tree.splits)):
            attribute = tree.splits[tree_node].attribute
            not_mastered_child = tree.splits[tree_node].not_mastered_child
            mastered_child = tree.splits[tree_node].mastered_child
            parent_path = load(path_probability, tree_node, 0)
            mastered_path = parent_path * load(tree.prior_probability, attribute, lane)
            store(path_probability, mastered_child, 0, mastered_path)
            store(path_probability, not_mastered_child, 0, parent_path + broadcast(-1.0) * mastered_path)
            difference = load(subtree_likelihood, mastered_child, 0)
            difference += broadcast(-1.0) * load(subtree_likelihood, not_mastered_child, 0)
            derivative = load(tree.gradient, attribute, lane) + parent_path * difference
            store(tree.gradient, attribute, lane, derivative)

    # The chain rule turns d likelihood / d probability into d log-likelihood / d logit.
    marginal = tree.marginal[0]
    for row in range(len(ability)):
        log_likelihood[row] = log(marginal[row] + _MIN_LIKELIHOOD)
        marginal[row] = 1 / (marginal[row] + _MIN_LIKELIHOOD)
        ability_gradient[row] = 0.0
    for group in range(len(parameters.slope)):
        start, stop = rows.group_offsets[group], rows.group_offsets[group + 1]
        inverse_marginal = marginal[start:stop]
        group_gradient = ability_gradient[start:stop]
        for attribute in range(attribute_count):
            probability = tree.prior_probability[attribute, start:]
            logit_gradient = tree.gradient[attribute, start:]
            slope = parameters.slope[group, attribute]
            for row in range(len(inverse_marginal)):
                logit_gradient[row] *= probability[row] * (1 - probability[row]) * inverse_marginal[row]
                group_gradient[row] += slope * logit_gradient[row]


@jit_internal
def sample_profiles(
    rng: np.random.Generator,
    rows: RowLayout,
    responses: SparseResponses,
    parameters: LogisticParameters,
    tree: ProfileTree,
    latent: LatentState,
) -> None:
    """Samples all attributes of each row jointly, given θ and `tree.likelihood`, by inverting the CDF."""
    row_count = len(latent.ability)
    split_count = len(tree.splits)
    profile_index = np.empty(row_count, np.int64)
    unused_outputs = np.empty((2, row_count))
    marginalize_profiles(rows, parameters, tree, latent.ability, unused_outputs[0], unused_outputs[1])
    for first_row in range(0, row_count, LANE_COUNT):
        _compute_subtree_likelihoods(tree, first_row)
        for lane in range(min(LANE_COUNT, row_count - first_row)):
            tree_node = 0
            threshold = rng.random() * tree.subtree_likelihood[0, lane]
            while tree_node < split_count:
                split = tree.splits[tree_node]
                probability = tree.prior_probability[split.attribute, first_row + lane]
                mastered_weight = probability * tree.subtree_likelihood[split.mastered_child, lane]
                is_mastered = threshold < mastered_weight
                threshold -= 0.0 if is_mastered else mastered_weight
                threshold /= probability if is_mastered else 1 - probability
                tree_node = split.mastered_child if is_mastered else split.not_mastered_child
            profile_index[first_row + lane] = tree_node - split_count
    assign_patterns(responses, latent, tree.step_patterns, profile_index)
    for attribute in range(len(latent.mastered)):
        mastered = latent.mastered[attribute]
        unmet_count = latent.unmet_prerequisite_count[attribute]
        mastery_probability = latent.mastery_probability[attribute]
        for row in range(row_count):
            mastered[row] = tree.profiles[profile_index[row], attribute]
            unmet_count[row] = tree.unmet_prerequisite_count[profile_index[row], attribute]
            # The gradient in a logit is the posterior probability of mastery minus the prior probability.
            prior_probability = tree.prior_probability[attribute, row] * (unmet_count[row] == 0)
            mastery_probability[row] = tree.gradient[attribute, row] + prior_probability


@jit_no_alloc
def _compute_subtree_likelihoods(tree: ProfileTree, first_row: int) -> None:
    """Fills `tree.subtree_likelihood` from the leaves up, for the SIMD block that starts at `first_row`."""
    splits = tree.splits
    subtree_likelihood = tree.subtree_likelihood
    for profile in range(len(tree.likelihood)):
        store(subtree_likelihood, len(splits) + profile, 0, load(tree.likelihood, profile, first_row))
    for tree_node in range(len(splits) - 1, -1, -1):
        split = splits[tree_node]
        probability = load(tree.prior_probability, split.attribute, first_row)
        complement = broadcast(1.0) + broadcast(-1.0) * probability
        not_mastered_weight = complement * load(subtree_likelihood, split.not_mastered_child, 0)
        mastered_weight = probability * load(subtree_likelihood, split.mastered_child, 0)
        store(subtree_likelihood, tree_node, 0, not_mastered_weight + mastered_weight)
