"""Compares the transition structure's sampled posterior with a sum over all paths of the chains."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import qmc

from skillsight import inference
from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.estimation.plan import plan_fit
from skillsight.inference.transition.marginal_likelihood import estimate_marginal_log_likelihood
from skillsight.model import Parameters
from skillsight.model.attributes import enumerate_bit_patterns
from skillsight.options import FitOptions

# Skill c starts on the second occasion and requires skill a. Item 0 is repeated on the third.
Q_ENTRIES = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [1, 0, 0], [0, 0, 1]])
ITEMS_BY_OCCASION = ([0, 1, 2], [3, 4], [0, 5, 6])
START_OCCASION = (0, 0, 1)
# By student and occasion; None for an absence. The last student has no first occasion.
RESPONSES = (
    ([0, 0, 0], [1, 1], [1, 1, 1]),
    ([1, 1, 1], None, [0, 0, MISSING]),
    ([1, 0, 1], [0, 1], None),
    (None, [1, 0], [1, 0, 1]),
)
SUCCESS_PROBABILITIES = (
    [0.2, 0.9],
    [0.1, 0.8],
    [0.1, 0.3, 0.9],
    [0.3, 0.9],
    [0.2, 0.6, 0.8],
    [0.1, 0.7],
    [0.2, 0.95],
)
TRUE_PARAMETERS = Parameters(
    coefficients=np.concatenate(SUCCESS_PROBABILITIES),
    difficulty=np.array([[-0.3, 0.4, -0.5]]),
    slope=np.array([[1.0, 1.5, 0.7]]),
    gain_logit=np.array([[-1.0, 0.0, -0.5, -1.5, 0.5]]),
    loss_logit=np.array([[-2.0, -1.0, -1.5, -2.5, -1.0]]),
    transition_slope=np.array([0.8, -0.6]),
    degree_sd=np.array([0.5, 0.8]),
    anchor_sd=np.array([0.9]),
)
# The draws of a student's copies are pooled, which reduces the Monte Carlo error.
COPY_COUNT = 32
TOLERANCE = 0.015


@cache
def build_plan():
    rows = [
        (f"{student} {copy}", occasion, responses)
        for copy in range(COPY_COUNT)
        for student, occasion_responses in enumerate(RESPONSES)
        for occasion, responses in enumerate(occasion_responses)
        if responses
    ]
    scores = np.full((len(rows), len(Q_ENTRIES)), MISSING, np.int8)
    for row_scores, (_, occasion, responses) in zip(scores, rows, strict=True):
        row_scores[ITEMS_BY_OCCASION[occasion]] = responses
    students, occasions, _ = zip(*rows, strict=True)
    q = QMatrix.from_array(Q_ENTRIES, list("1234567"), list("abc"))
    data = Dataset(list(students), scores, q, occasions=("1", "2", "3"), occasion=np.array(occasions))
    return plan_fit(data, FitOptions(hierarchy="a>c"))


@cache
def enumerate_paths():
    """α [path, occasion, skill], weights [point, path] and P(correct) [point, path, occasion, item]."""
    effects = qmc.MultivariateNormalQMC(np.zeros(5), rng=1).random(1024)
    ability = effects[:, :1]
    bits = iter(enumerate_bit_patterns(8).T)
    rates = iter(zip(TRUE_PARAMETERS.gain_logit[0], TRUE_PARAMETERS.loss_logit[0], strict=True))
    chains = np.zeros((2**8, 3, 3), bool)
    weights = np.full((len(effects), len(chains)), 1 / len(effects))
    for skill, start_occasion in enumerate(START_OCCASION):
        chains[:, :, skill] = next(bits)[:, None]
        probability = expit(TRUE_PARAMETERS.slope[0, skill] * ability - TRUE_PARAMETERS.difficulty[0, skill])
        for occasion in range(start_occasion, 3):
            if occasion > start_occasion:
                gain, loss = (
                    expit(pair) for pair in (next(rates) + TRUE_PARAMETERS.transition_slope * ability).T
                )
                probability = np.where(chains[:, occasion - 1, skill], 1 - loss[:, None], gain[:, None])
                chains[:, occasion, skill] = next(bits)
            weights *= np.where(chains[:, occasion, skill], probability, 1 - probability)
    chains[..., 2] &= chains[..., 0]
    shifts = TRUE_PARAMETERS.degree_sd[0] * ability + TRUE_PARAMETERS.degree_sd[1] * effects[
        :, 1:4
    ] @ Q_ENTRIES.T / Q_ENTRIES.sum(1)
    shifts[:, 0] += TRUE_PARAMETERS.anchor_sd[0] * effects[:, 4]
    logits = [
        logit(values)[chains @ row] for values, row in zip(SUCCESS_PROBABILITIES, Q_ENTRIES, strict=True)
    ]
    return chains, weights, expit(np.stack(logits, axis=-1) + shifts[:, None, None])


def compute_exact_weights(student):
    """The posterior [point, path]."""
    weights = compute_joint_weights(student)
    return weights / weights.sum()


def compute_joint_weights(student):
    _, weights, probabilities = enumerate_paths()
    for occasion, responses in enumerate(RESPONSES[student]):
        for item, response in zip(ITEMS_BY_OCCASION[occasion], responses or (), strict=False):
            if response != MISSING:
                weights = weights * abs(1 - response - probabilities[..., occasion, item])
    return weights


@cache
def run_inference(function):
    model, encoded, *_ = build_plan()
    return function(model, TRUE_PARAMETERS.map(lambda array: array[None]), encoded, 1, 1)


@pytest.mark.parametrize("student", range(len(RESPONSES)))
def test_mastery_and_changes_match_enumeration(student):
    posterior = run_inference(inference.compute_person_posterior)
    paths = enumerate_paths()[0]
    weights = compute_exact_weights(student).sum(0)
    trajectories = posterior.trajectories
    assert trajectories.mastery[student] == pytest.approx(np.tensordot(weights, paths, 1), abs=TOLERANCE)

    first_assessed_occasions = [(0, 0, 1), (0, 0, 2), (0, 0, 1), (2, 1, 1)][student]
    initial_profiles = paths[:, first_assessed_occasions, range(3)]
    if student == 1:
        # This student's only response on skill c is missing.
        initial_profiles[:, 2] = paths[:, 0, 2]
    assert trajectories.gained[student] == pytest.approx(
        weights @ (paths[:, -1] & ~initial_profiles), abs=TOLERANCE
    )
    assert trajectories.lost[student] == pytest.approx(
        weights @ (initial_profiles & ~paths[:, -1]), abs=TOLERANCE
    )

    encoded = build_plan().encoded
    rows = np.flatnonzero(encoded.student == student)
    previous_profiles, current_profiles = (paths[:, occasion] for occasion in encoded.occasion[rows[-2:]])
    expected_gains = np.where(
        encoded.occasion[rows[-1]] > START_OCCASION, weights @ (current_profiles & ~previous_profiles), np.nan
    )
    assert posterior.gained[rows[-1]] == pytest.approx(expected_gains, abs=TOLERANCE, nan_ok=True)
    assert np.isnan(posterior.gained[rows[0]]).all()


def test_predictions_match_enumeration():
    encoded = build_plan().encoded
    predictions = run_inference(inference.predict_items).reshape(COPY_COUNT, -1, len(Q_ENTRIES)).mean(0)
    expected = [
        np.tensordot(compute_exact_weights(student), enumerate_paths()[2][:, :, occasion])
        for student, occasion, _ in zip(encoded.student, encoded.occasion, predictions, strict=False)
    ]
    assert predictions == pytest.approx(np.array(expected), abs=TOLERANCE)


def test_marginal_likelihood_matches_enumeration():
    model, encoded, *_ = build_plan()
    estimates, errors = estimate_marginal_log_likelihood(model, TRUE_PARAMETERS, encoded, seed=1)
    expected = np.log([compute_joint_weights(student).sum() for student in range(len(RESPONSES))])
    deviations = estimates.reshape(COPY_COUNT, -1) - expected
    assert deviations.mean(0) == pytest.approx(0, abs=0.05)
    assert deviations.std() == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.25)


def test_transition_tables_and_simulation_match_enumeration():
    model, encoded, *_ = build_plan()
    paths, weights, _ = enumerate_paths()
    is_state = paths[..., None] == [False, True]
    expected = np.einsum("p,ptke,ptkl->tkel", weights.sum(0), is_state[:, :-1], is_state[:, 1:])
    expected[0, 2] = np.nan
    assert model.structure.compute_transition_tables(TRUE_PARAMETERS)[0] == pytest.approx(
        expected, abs=0.002, nan_ok=True
    )

    student, occasion = np.divmod(np.arange(60_000), 3)
    design = encoded._replace(student=student, occasion=occasion, group=np.zeros_like(student))
    profiles = model.structure.sample_profiles(TRUE_PARAMETERS, design, np.random.default_rng(1)).reshape(
        -1, 3, 3
    )
    assert (profiles[:, 1] & profiles[:, 2]).mean(0) == pytest.approx(expected[1, :, 1, 1], abs=0.01)
