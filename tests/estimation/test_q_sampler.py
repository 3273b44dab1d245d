"""The Q-matrix sampler's stationary distribution, against the posterior computed by integration."""

import numpy as np
from scipy.special import betaln, logsumexp

from skillsight.estimation.q_matrix.additive_item import EFFECT_CONCENTRATION
from skillsight.estimation.q_matrix.alignment import average_aligned_draws
from skillsight.estimation.q_matrix.chain import Sampler
from skillsight.estimation.q_matrix.item_update import ADDITIVE, CONJUNCTIVE, DISJUNCTIVE, SATURATED
from skillsight.estimation.q_matrix.sweep import EntryPrior

# [profile, response] counts of the only item whose Q-matrix row is estimated.
RESPONSE_COUNTS = np.array([[9, 3], [6, 6], [7, 5], [3, 9]])
MARKER_COUNT = 10


def sample_prior_probabilities(rng, mask, model, draw_count=200_000):
    """[draw, profile] from the prior of an item on two skills."""
    profiles = np.arange(4)
    if mask == 3 and model == ADDITIVE:
        coefficients = rng.dirichlet([1, EFFECT_CONCENTRATION, EFFECT_CONCENTRATION, 1], draw_count)
        return coefficients[:, :3] @ [np.ones(4), profiles & 1, profiles >> 1]
    if mask == 3 and model == SATURATED:
        success_probabilities = np.sort(rng.random((draw_count, 4)))
        success_probabilities[::2] = success_probabilities[::2, [0, 2, 1, 3]]
        return success_probabilities
    is_ideal = profiles & mask > 0 if model == DISJUNCTIVE else profiles & mask == mask
    return np.sort(rng.random((draw_count, 2)))[:, is_ideal.astype(int)]


def test_an_item_is_drawn_from_its_exact_posterior():
    """Marker items determine every profile, so the last item's posterior is a low-dimensional integral."""
    rng = np.random.default_rng(0)
    profiles = np.repeat(np.arange(4), RESPONSE_COUNTS.sum(1))
    item_responses = np.repeat(np.tile([0, 1], 4), RESPONSE_COUNTS.ravel())
    marker_skills = np.arange(MARKER_COUNT) % 2
    responses = np.column_stack([profiles[:, None] >> marker_skills & 1, item_responses]).astype(np.int8)
    entries = np.vstack([np.eye(2, dtype=bool)[marker_skills], [True, True]])
    log_odds = np.where(entries, np.inf, -np.inf)
    log_odds[-1] = [0.5, -0.5]
    sampler = Sampler(rng, responses, EntryPrior(log_odds, np.zeros(2, np.int64), np.ones(4, bool)))
    trace = sampler.record(sampler.create_state(entries, np.full(len(entries), CONJUNCTIVE)), 30_000)

    # The models' shared Dirichlet prior is a Pólya urn, and the saturated model has the penalty m − 2ᵐ.
    saturated_counts = np.arange(MARKER_COUNT + 1)
    log_posterior = np.empty((3, 4))
    for mask, model in np.ndindex(3, 4):
        success_probabilities = sample_prior_probabilities(rng, mask + 1, model)
        log_marginal = logsumexp(
            np.log(success_probabilities) @ RESPONSE_COUNTS[:, 1]
            + np.log1p(-success_probabilities) @ RESPONSE_COUNTS[:, 0]
        )
        shapes = (2, 3) if model == SATURATED else (1, 4)
        log_urn = (
            betaln(shapes[0] + saturated_counts, shapes[1] + MARKER_COUNT - saturated_counts)
            - betaln(*shapes)
            - betaln(1 + saturated_counts, 1 + MARKER_COUNT - saturated_counts)
        )
        penalty = (model == SATURATED) * (2 if mask == 2 else 1)
        log_prior = logsumexp(log_urn - saturated_counts) - penalty + [0.5, -0.5, 0][mask]
        log_posterior[mask, model] = log_marginal + log_prior

    frequencies = np.zeros((3, 4))
    np.add.at(frequencies, (trace.masks[4::5, -1] - 1, trace.models[:, -1]), 1 / len(trace.models))
    np.testing.assert_allclose(frequencies, np.exp(log_posterior - logsumexp(log_posterior)), atol=0.025)
    assert (trace.masks[:, :-1] == 1 << marker_skills).all()


def test_switched_labels_are_aligned_and_named_skills_stay_in_their_columns():
    entries = np.array([[1, 1, 0], [0, 1, 0], [1, 0, 1], [0, 0, 1]], bool)
    draws = np.array([entries[:, [0, 2, 1]], entries, entries])
    np.testing.assert_array_equal(average_aligned_draws(draws, np.array([False, True, True])), entries)
