"""A Metropolis-adjusted Langevin update of each student's θ on all occasions jointly.

`z` is the whitened ability [occasion, student] of `LatentState`.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.inference.sampled.profile_tree import ProfileTree, marginalize_profiles
from skillsight.numerics.elementary import add_matrix_product, exp, log
from skillsight.numerics.jit import jit_internal, jit_no_alloc

# The responses have about this fraction of the information on θ that the attributes themselves have.
_MARGINAL_INFORMATION_FRACTION = 0.4
# The logistic density is approximated by scale · exp(−x² / (2·variance)) / √variance.
_LOGISTIC_VARIANCE = 2.56
_LOGISTIC_SCALE = 0.45


class AbilityEvaluation(NamedTuple):
    """Each is [row]. The density is that of the attributes or, with a profile tree, of the responses.

    gradient     d log_density / d θ
    information  −d² log_density / d θ²; 0 with a profile tree
    """

    ability: np.ndarray
    log_density: np.ndarray
    gradient: np.ndarray
    information: np.ndarray


@jit_internal
def sample_abilities(
    rng: np.random.Generator,
    rows: RowLayout,
    latent: LatentState,
    parameters: LogisticParameters,
    tree: ProfileTree | None,
) -> AbilityEvaluation:
    """One preconditioned step for each student. Returns the evaluation at the new θ.

    With `tree`, the attributes are marginalized out and must be sampled next.
    """
    z = latent.whitened_ability
    occasion_count, student_count = z.shape
    information_fraction = 1.0 if tree is None else _MARGINAL_INFORMATION_FRACTION
    preconditioner = _compute_preconditioner(parameters, information_fraction)
    step_size = (0.3 + 0.7 * rng.random()) * min(1.0, (5 / occasion_count) ** (1 / 3))
    noise_sd = math.sqrt(step_size * (2 - step_size))
    current = evaluate_abilities(rows, latent, parameters, tree, z)
    step = _compute_drift(rows, parameters, preconditioner, z, current)
    log_ratio = np.zeros(student_count)
    for occasion in range(occasion_count):
        for student in range(student_count):
            noise = rng.standard_normal()
            step[occasion, student] = step_size * step[occasion, student] + noise_sd * noise
            log_ratio[student] += 0.5 * noise**2
    proposed_z = z.copy()
    add_matrix_product(preconditioner, step, proposed_z, False)
    proposed = evaluate_abilities(rows, latent, parameters, tree, proposed_z)
    reverse_drift = _compute_drift(rows, parameters, preconditioner, proposed_z, proposed)
    for occasion in range(occasion_count):
        for student in range(student_count):
            reverse_noise = (
                step[occasion, student] + step_size * reverse_drift[occasion, student]
            ) / noise_sd
            square_difference = z[occasion, student] ** 2 - proposed_z[occasion, student] ** 2
            log_ratio[student] += 0.5 * (square_difference - reverse_noise**2)
    for row in range(len(rows.student)):
        log_ratio[rows.student[row]] += proposed.log_density[row] - current.log_density[row]
    # −log(uniform) is exponential, so a proposal is accepted where the sum is positive.
    for student in range(student_count):
        log_ratio[student] += rng.standard_exponential()
    for occasion in range(occasion_count):
        for student in range(student_count):
            is_accepted = log_ratio[student] > 0
            z[occasion, student] = proposed_z[occasion, student] if is_accepted else z[occasion, student]
    accept_proposals(latent, current, proposed, rows.student, log_ratio)
    return current


@jit_no_alloc
def accept_proposals(
    latent: LatentState,
    current: AbilityEvaluation,
    proposed: AbilityEvaluation,
    proposal_index: np.ndarray,
    acceptance_margin: np.ndarray,
) -> None:
    """Copies `proposed` into `current` and `latent.ability` for the rows of the accepted proposals.

    `proposal_index` [row] indexes `acceptance_margin`, which is positive for an accepted proposal.
    """
    for row in range(len(proposal_index)):
        if acceptance_margin[proposal_index[row]] > 0:
            current.ability[row] = proposed.ability[row]
            current.log_density[row] = proposed.log_density[row]
            current.gradient[row] = proposed.gradient[row]
            current.information[row] = proposed.information[row]
        latent.ability[row] = current.ability[row]


@jit_internal
def evaluate_abilities(
    rows: RowLayout,
    latent: LatentState,
    parameters: LogisticParameters,
    tree: ProfileTree | None,
    z: np.ndarray,
) -> AbilityEvaluation:
    buffer = np.zeros((4, len(rows.student)))
    evaluation = AbilityEvaluation(buffer[0], buffer[1], buffer[2], buffer[3])
    compute_abilities(rows, parameters, z, evaluation.ability)
    if tree is None:
        _evaluate_attribute_density(rows, latent, parameters, evaluation)
    else:
        marginalize_profiles(
            rows, parameters, tree, evaluation.ability, evaluation.log_density, evaluation.gradient
        )
    return evaluation


@jit_internal
def compute_abilities(
    rows: RowLayout, parameters: LogisticParameters, z: np.ndarray, ability: np.ndarray
) -> None:
    """Fills `ability` [row] with occasion_mean + cholesky_factor·z."""
    centered_abilities = np.zeros(z.shape)
    add_matrix_product(parameters.cholesky_factor, z, centered_abilities, False)
    for row in range(len(ability)):
        occasion = rows.occasion[row]
        ability[row] = parameters.occasion_mean[occasion] + centered_abilities[occasion, rows.student[row]]


@jit_internal
def _evaluate_attribute_density(
    rows: RowLayout, latent: LatentState, parameters: LogisticParameters, evaluation: AbilityEvaluation
) -> None:
    """Adds log P(α | θ) and its derivatives to `evaluation`, with one logarithm for each row."""
    normalizers = np.ones(len(rows.student))
    for group in range(len(rows.group_offsets) - 1):
        start, stop = rows.group_offsets[group], rows.group_offsets[group + 1]
        ability = evaluation.ability[start:stop]
        log_density = evaluation.log_density[start:stop]
        gradient = evaluation.gradient[start:stop]
        information = evaluation.information[start:stop]
        normalizer = normalizers[start:stop]
        for attribute in range(len(latent.mastered)):
            mastered = latent.mastered[attribute, start:stop]
            unmet_count = latent.unmet_prerequisite_count[attribute, start:stop]
            slope = parameters.slope[group, attribute]
            difficulty = parameters.difficulty[group, attribute]
            for row in range(len(ability)):
                logit = slope * ability[row] - difficulty
                # The odds of the less probable value of α are at most 1, so their product cannot overflow.
                minor_odds = exp(-abs(logit)) * (unmet_count[row] == 0)
                minor_probability = minor_odds / (1 + minor_odds)
                is_mastery_modal = (logit > 0) & (unmet_count[row] == 0)
                deviation = np.float64(mastered[row]) - np.float64(is_mastery_modal)
                residual = deviation + (minor_probability if is_mastery_modal else -minor_probability)
                normalizer[row] *= 1 + minor_odds
                log_density[row] += deviation * logit
                gradient[row] += slope * residual
                information[row] += slope * slope * minor_probability * (1 - minor_probability)
        for row in range(len(ability)):
            log_density[row] -= log(normalizer[row])


@jit_internal
def _compute_drift(
    rows: RowLayout,
    parameters: LogisticParameters,
    preconditioner: np.ndarray,
    z: np.ndarray,
    evaluation: AbilityEvaluation,
) -> np.ndarray:
    """[axis, student]: the gradient of the log posterior along the columns of `preconditioner`."""
    ability_gradient = np.zeros(z.shape)
    z_gradient = np.zeros(z.shape)
    drift = np.zeros(z.shape)
    for row in range(len(rows.student)):
        ability_gradient[rows.occasion[row], rows.student[row]] = evaluation.gradient[row]
    for occasion in range(len(z)):
        for student in range(z.shape[1]):
            z_gradient[occasion, student] = -z[occasion, student]
    add_matrix_product(parameters.cholesky_factor, ability_gradient, z_gradient, True)
    add_matrix_product(preconditioner, z_gradient, drift, True)
    return drift


@jit_internal
def _compute_preconditioner(parameters: LogisticParameters, information_fraction: float) -> np.ndarray:
    """[occasion, axis]: a basis of z in which a typical student's posterior is a standard normal."""
    factor = parameters.cholesky_factor
    group_count, attribute_count = parameters.slope.shape
    occasion_count = len(factor)
    precision = np.zeros(factor.shape)
    for occasion in range(occasion_count):
        variance = 0.0
        for column in range(occasion + 1):
            variance += factor[occasion, column] ** 2
        # The Fisher information of the attributes, averaged over the occasion's distribution of θ.
        information = 0.0
        for group in range(group_count):
            for attribute in range(attribute_count):
                slope = parameters.slope[group, attribute]
                logit = slope * parameters.occasion_mean[occasion] - parameters.difficulty[group, attribute]
                total_variance = slope * slope * variance + _LOGISTIC_VARIANCE
                peak = _LOGISTIC_SCALE * slope * slope
                information += peak * math.exp(-0.5 * logit**2 / total_variance) / math.sqrt(total_variance)
        precision[occasion, occasion] += 1.0
        for row in range(occasion + 1):
            for column in range(occasion + 1):
                loading = factor[occasion, row] * factor[occasion, column]
                precision[row, column] += loading * information * information_fraction / group_count
    # Gram–Schmidt, with `precision` as the inner product.
    basis = np.zeros(factor.shape)
    for axis in range(occasion_count):
        basis[axis, axis] = 1.0
        squared_norm = precision[axis, axis]
        for earlier_axis in range(axis):
            projection = 0.0
            for row in range(earlier_axis + 1):
                projection += basis[row, earlier_axis] * precision[row, axis]
            for row in range(earlier_axis + 1):
                basis[row, axis] -= projection * basis[row, earlier_axis]
            squared_norm -= projection**2
        for row in range(axis + 1):
            basis[row, axis] /= math.sqrt(squared_norm)
    return basis
