"""Gibbs updates of one attribute at a time for all rows, given the other attributes, θ and the effects.

`log_probabilities` and `counts` are flat [node, latent_group, response].
"""

import numpy as np

from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout, SparseResponses
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.numerics.elementary import MAX_EXPONENT, exp, log
from skillsight.numerics.jit import jit_internal, jit_no_alloc

# The log likelihood ratio of a prerequisite of a mastered attribute. It represents infinity.
_CERTAIN_LOG_RATIO = 1e6 * MAX_EXPONENT


@jit_internal
def sample_attributes(
    rows: RowLayout,
    responses: SparseResponses,
    latent: LatentState,
    parameters: LogisticParameters,
    log_probabilities: np.ndarray,
    uniforms: np.ndarray,
) -> None:
    """One Gibbs sweep over the attributes, driven by `uniforms` [attribute, row]."""
    likelihood_ratio = np.empty(len(latent.ability))
    for attribute in range(len(latent.mastered)):
        compute_likelihood_ratio(
            rows, responses, latent, parameters, log_probabilities, attribute, likelihood_ratio
        )
        sample_attribute(
            rows, responses, latent, parameters, attribute, likelihood_ratio, uniforms[attribute]
        )


@jit_no_alloc
def compute_likelihood_ratio(
    rows: RowLayout,
    responses: SparseResponses,
    latent: LatentState,
    parameters: LogisticParameters,
    log_probabilities: np.ndarray,
    attribute: int,
    ratio: np.ndarray,
) -> None:
    """Fills `ratio` [row]: P(responses, dependent attributes | α = 1) / P(the same | α = 0).

    It is 1 where a prerequisite of `attribute` is unmet.
    """
    mastered = latent.mastered[attribute]
    unmet_count = latent.unmet_prerequisite_count[attribute]
    ratio[:] = 0.0
    for index in range(responses.dependency_offsets[attribute], responses.dependency_offsets[attribute + 1]):
        item_step = responses.dependencies[index].item_step
        mask = np.uint64(1 << responses.dependencies[index].bit)
        start, stop = responses.observation_offsets[item_step], responses.observation_offsets[item_step + 1]
        observed_rows = responses.row[start:stop]
        patterns = latent.pattern[start:stop]
        table_offsets = latent.table_offset[start:stop]
        outcomes = responses.outcome_by_pattern[responses.pattern_offsets[item_step] :]
        for observation in range(len(observed_rows)):
            mastered_pattern = patterns[observation] | mask
            offset = table_offsets[observation]
            ratio[observed_rows[observation]] += (
                log_probabilities[offset + outcomes[mastered_pattern]]
                - log_probabilities[offset + outcomes[mastered_pattern ^ mask]]
            )
    for dependent in range(len(responses.prerequisites)):
        if not responses.prerequisites[dependent, attribute]:
            continue
        for group in range(len(rows.group_offsets) - 1):
            slope = parameters.slope[group, dependent]
            difficulty = parameters.difficulty[group, dependent]
            for row in range(rows.group_offsets[group], rows.group_offsets[group + 1]):
                if latent.mastered[dependent, row]:
                    ratio[row] = _CERTAIN_LOG_RATIO
                elif latent.unmet_prerequisite_count[dependent, row] + mastered[row] == 1:
                    # The dependent's other prerequisites are met, so α = 1 adds P(not mastered | θ).
                    ratio[row] -= log(1 + exp(slope * latent.ability[row] - difficulty))
    for row in range(len(ratio)):
        ratio[row] = exp(ratio[row] * (unmet_count[row] == 0))


@jit_no_alloc
def sample_attribute(
    rows: RowLayout,
    responses: SparseResponses,
    latent: LatentState,
    parameters: LogisticParameters,
    attribute: int,
    likelihood_ratio: np.ndarray,
    uniforms: np.ndarray,
) -> None:
    """Sets α = 1 where `uniforms` [row] is below the conditional probability of mastery."""
    mastered = latent.mastered[attribute]
    unmet_count = latent.unmet_prerequisite_count[attribute]
    probability = latent.mastery_probability[attribute]
    for group in range(len(rows.group_offsets) - 1):
        start, stop = rows.group_offsets[group], rows.group_offsets[group + 1]
        slope = parameters.slope[group, attribute]
        difficulty = parameters.difficulty[group, attribute]
        ability = latent.ability[start:stop]
        group_ratio = likelihood_ratio[start:stop]
        group_probability = probability[start:stop]
        for row in range(len(ability)):
            group_probability[row] = 1 - 1 / (1 + exp(slope * ability[row] - difficulty) * group_ratio[row])
    for row in range(len(probability)):
        probability[row] *= unmet_count[row] == 0
    for dependent in range(len(responses.prerequisites)):
        if responses.prerequisites[dependent, attribute]:
            dependent_unmet_count = latent.unmet_prerequisite_count[dependent]
            for row in range(len(probability)):
                dependent_unmet_count[row] += np.int64(mastered[row]) - (uniforms[row] < probability[row])
    for row in range(len(probability)):
        mastered[row] = uniforms[row] < probability[row]
    for index in range(responses.dependency_offsets[attribute], responses.dependency_offsets[attribute + 1]):
        item_step = responses.dependencies[index].item_step
        bit = responses.dependencies[index].bit
        other_bits = ~(1 << bit)
        start, stop = responses.observation_offsets[item_step], responses.observation_offsets[item_step + 1]
        observed_rows = responses.row[start:stop]
        patterns = latent.pattern[start:stop]
        # With no missing response the indirection is unnecessary, and the loop vectorizes.
        if len(observed_rows) == len(mastered):
            for row in range(len(observed_rows)):
                patterns[row] = patterns[row] & other_bits | mastered[row] << bit
        else:
            for observation in range(len(observed_rows)):
                new_bit = mastered[observed_rows[observation]] << bit
                patterns[observation] = patterns[observation] & other_bits | new_bit


@jit_no_alloc
def count_responses(responses: SparseResponses, latent: LatentState, counts: np.ndarray) -> None:
    """Fills `counts` from the current patterns and random effects."""
    counts[:] = 0.0
    for item_step in range(len(responses.observation_offsets) - 1):
        start, stop = responses.observation_offsets[item_step], responses.observation_offsets[item_step + 1]
        patterns = latent.pattern[start:stop]
        table_offsets = latent.table_offset[start:stop]
        outcomes = responses.outcome_by_pattern[responses.pattern_offsets[item_step] :]
        for observation in range(len(table_offsets)):
            counts[table_offsets[observation] + outcomes[patterns[observation]]] += 1.0


@jit_no_alloc
def assign_patterns(
    responses: SparseResponses, latent: LatentState, step_patterns: np.ndarray, profile_index: np.ndarray
) -> None:
    """Sets `latent.pattern` from `step_patterns` [item_step, profile] and `profile_index` [row]."""
    for item_step in range(len(step_patterns)):
        start, stop = responses.observation_offsets[item_step], responses.observation_offsets[item_step + 1]
        observed_rows = responses.row[start:stop]
        patterns = latent.pattern[start:stop]
        pattern_by_profile = step_patterns[item_step]
        for observation in range(len(observed_rows)):
            patterns[observation] = pattern_by_profile[np.uint64(profile_index[observed_rows[observation]])]
