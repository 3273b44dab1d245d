"""Each student's likelihood with α, θ and the random effects marginalized out, by Chib's method.

At any profiles α of the student, p(responses) = p(responses | α)·p(α) / p(α | responses). The first
factor is exact, and the second is an integral over θ by importance sampling. The third, the posterior
ordinate, is the mean probability that a Gibbs sweep from a posterior draw results in α.
"""

import numpy as np
from scipy.special import gammaln, log_expit, logsumexp

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.inference.sampled.accumulator import PosteriorAccumulator, create_accumulator, unpack_profiles
from skillsight.inference.sampled.conditional_sampler import ConditionalSampler, split_students
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.model import Model, Parameters
from skillsight.numerics.parallel import map_in_threads
from skillsight.progress import ProgressCallback, ignore_progress

_BATCH_COUNT = 10
_PILOT_DRAW_COUNT = 100
_NEWTON_ITERATION_COUNT = 12
_NEWTON_DAMPING = 0.7
_DEGREES_OF_FREEDOM = 12


def estimate_marginal_log_likelihood(
    model: Model,
    parameters: Parameters,
    encoded: EncodedResponses,
    seed: int,
    progress: ProgressCallback = ignore_progress,
    threads: int | None = None,
    draw_count: int = 600,
) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood [student] and its Monte Carlo standard error [student]."""
    chunks = list(split_students(encoded))
    probabilities = model.compute_node_probabilities(parameters)

    def estimate_chunk(chunk_index: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([seed, chunk_index, 1])
        sampler = ConditionalSampler(model, chunks[chunk_index].encoded, rng)
        sampler.set_parameters(parameters, probabilities)
        return _apply_chib_identity(sampler, probabilities, draw_count // _BATCH_COUNT)

    estimates = []
    for estimate in map_in_threads(estimate_chunk, range(len(chunks)), threads):
        estimates.append(estimate)
        progress("Computing the likelihood", len(estimates) / len(chunks))
    log_likelihood, standard_error = np.concatenate(estimates, axis=1)
    return log_likelihood, standard_error


def _apply_chib_identity(
    sampler: ConditionalSampler, probabilities: np.ndarray, batch_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood [student] and its standard error, from batches of `batch_size` draws."""
    model = sampler.model
    encoded = sampler.encoded
    accumulator = create_accumulator(model, encoded, _PILOT_DRAW_COUNT)
    sampler.advance(accumulator, _PILOT_DRAW_COUNT // 2, _PILOT_DRAW_COUNT)
    pilot_draws = unpack_profiles(model, accumulator.reservoir.swapaxes(1, 2))
    profiles = _select_central_profiles(pilot_draws, encoded.student)
    log_ordinate, ordinate_variance = _combine_batches(
        [_estimate_log_ordinate(sampler, accumulator, profiles, batch_size) for _ in range(_BATCH_COUNT)]
    )
    log_prior, prior_variance = _combine_batches(_estimate_log_prior(sampler, profiles, batch_size))
    # The logarithm of a sample mean is biased downward by half the mean's relative variance.
    bias = (ordinate_variance - prior_variance) / 2
    log_conditional = _compute_conditional_log_likelihood(model, encoded, probabilities, profiles)
    return log_conditional + log_prior - log_ordinate - bias, np.sqrt(ordinate_variance + prior_variance)


def _select_central_profiles(draws: np.ndarray, student: np.ndarray) -> np.ndarray:
    """[row, attribute]: of `draws` [draw, row, attribute], each student's nearest to their mean.

    The rounded mean itself may have a posterior probability of 0.
    """
    mean = draws.mean(0)
    distances = [np.bincount(student, abs(profiles - mean).sum(1)) for profiles in draws]
    return draws[np.argmin(distances, axis=0)[student], np.arange(len(student))]


def _combine_batches(log_means: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The log of the overall mean [student] and its variance, from each batch's `log_means` [student]."""
    batch_count = len(log_means)
    log_mean = logsumexp(log_means, axis=0) - np.log(batch_count)
    return log_mean, np.exp(log_means - log_mean).var(0, ddof=1) / batch_count


def _estimate_log_ordinate(
    sampler: ConditionalSampler, accumulator: PosteriorAccumulator, profiles: np.ndarray, draw_count: int
) -> np.ndarray:
    """log p(α | responses) [student] at `profiles` [row, attribute]."""
    mastery = sampler.advance(accumulator, 0, draw_count, target_profiles=profiles.T)
    row_log_probabilities = np.log(np.where(profiles.T, mastery, 1 - mastery).prod(1) + 1e-300)
    log_probabilities = [
        np.bincount(sampler.encoded.student, row_values) for row_values in row_log_probabilities
    ]
    return logsumexp(log_probabilities, axis=0) - np.log(draw_count)


def _estimate_log_prior(
    sampler: ConditionalSampler, profiles: np.ndarray, batch_size: int
) -> list[np.ndarray]:
    """Each batch's log p(α) [student], from antithetic t draws around the mode of z given α."""
    parameters = sampler.parameters
    encoded = sampler.encoded
    occasion_count, student_count = sampler.latent.whitened_ability.shape
    # P(α | θ) = expit(slope·θ + intercept). It is 1 for an unmet prerequisite and for a missed occasion.
    shape = (student_count, occasion_count, profiles.shape[1])
    slope = np.zeros(shape)
    intercept = np.full(shape, np.inf)
    sign = np.where(profiles, 1, -1)
    has_prerequisites = sampler.model.attributes.has_prerequisites(profiles)
    row_index = (encoded.student, encoded.occasion)
    slope[row_index] = sign * has_prerequisites * parameters.slope[encoded.group]
    intercept[row_index] = np.where(has_prerequisites, -sign * parameters.difficulty[encoded.group], np.inf)
    mode, scale = _compute_laplace_approximation(parameters, slope, intercept)
    log_determinant = np.linalg.slogdet(scale).logabsdet

    log_means = []
    for _ in range(_BATCH_COUNT):
        normal = sampler.rng.standard_normal((student_count, batch_size // 2, occasion_count))
        chi_square = sampler.rng.chisquare(_DEGREES_OF_FREEDOM, (*normal.shape[:2], 1))
        t_draws = normal / np.sqrt(chi_square / _DEGREES_OF_FREEDOM)
        t_draws = np.concatenate([t_draws, -t_draws], axis=1)
        z = mode[:, None] + t_draws @ scale.mT
        ability = parameters.occasion_mean + z @ parameters.cholesky_factor.T
        log_target = log_expit(slope[:, None] * ability[..., None] + intercept[:, None]).sum((2, 3))
        log_target -= ((z**2).sum(2) + occasion_count * np.log(2 * np.pi)) / 2
        log_weights = log_target - _compute_t_log_density(t_draws) + log_determinant[:, None]
        log_means.append(logsumexp(log_weights, axis=1) - np.log(t_draws.shape[1]))
    return log_means


def _compute_laplace_approximation(
    parameters: LogisticParameters, slope: np.ndarray, intercept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mode [student, occasion] of z given α, and the Cholesky factor of its covariance there."""
    factor = parameters.cholesky_factor
    z = np.zeros(slope.shape[:2])
    for _ in range(_NEWTON_ITERATION_COUNT):
        ability = parameters.occasion_mean + z @ factor.T
        complement = np.exp(log_expit(-slope * ability[..., None] - intercept))
        information = (slope**2 * complement * (1 - complement)).sum(2)
        covariance = np.linalg.inv(np.eye(len(factor)) + factor.T @ (information[..., None] * factor))
        gradient = (slope * complement).sum(2) @ factor - z
        z += _NEWTON_DAMPING * (covariance @ gradient[..., None])[..., 0].clip(-1, 1)
    return z, np.linalg.cholesky(covariance)


def _compute_t_log_density(values: np.ndarray) -> np.ndarray:
    """Of the standard multivariate t distribution, at `values` [..., dimension]."""
    half_dimension = values.shape[-1] / 2
    half_degrees = _DEGREES_OF_FREEDOM / 2
    log_normalizer = gammaln(half_degrees + half_dimension) - gammaln(half_degrees)
    log_normalizer -= half_dimension * np.log(_DEGREES_OF_FREEDOM * np.pi)
    squared_norm = (values**2).sum(-1)
    return log_normalizer - (half_degrees + half_dimension) * np.log1p(squared_norm / _DEGREES_OF_FREEDOM)


def _compute_conditional_log_likelihood(
    model: Model, encoded: EncodedResponses, probabilities: np.ndarray, profiles: np.ndarray
) -> np.ndarray:
    """log p(responses | α) [student], with each random effect integrated out by quadrature."""
    student_count = encoded.student.max() + 1
    log_weights = np.log(model.effect_quadrature.weights)
    # [response, latent_group, node]
    log_probabilities = np.log([1 - probabilities.T, probabilities.T])
    log_likelihood = np.zeros(student_count)
    for effect in np.unique(model.random_effect_index):
        node_log_likelihoods = np.zeros((student_count, len(probabilities)))
        for item_step in np.flatnonzero(model.random_effect_index == effect):
            rows = np.flatnonzero(encoded.responses[:, item_step] != MISSING)
            latent_groups = model.item_models[item_step].compute_latent_groups(profiles[rows])
            latent_group_index = model.latent_group_offsets[item_step] + latent_groups
            responses = encoded.responses[rows, item_step]
            np.add.at(
                node_log_likelihoods, encoded.student[rows], log_probabilities[responses, latent_group_index]
            )
        log_likelihood += logsumexp(node_log_likelihoods + log_weights, axis=1)
    return log_likelihood
