from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING
from skillsight.inference import LikelihoodEvaluator, prediction
from tests.support.extension_designs import (
    build_growth_design,
    build_many_skills_design,
    build_testlet_design,
)
from tests.support.shared_data import load_dataset
from tests.support.simulated_data import DESIGNS, simulate_dataset

OPTIONS = [{"model": "dina", "engine": "em"}, {"chains": 1, "iterations": 120, "warmup": 20}]


@pytest.mark.parametrize("options", OPTIONS)
def test_hidden_responses_are_predicted_better_than_by_item_means(options):
    data, _ = simulate_dataset(DESIGNS["DINA"], 200, 1)
    is_hidden = np.random.default_rng(1).random(data.scores.shape) < 0.2
    predictions = skillsight.fit(
        replace(data, scores=np.where(is_hidden, MISSING, data.scores).astype(np.int8)), **options
    ).predict()
    squared_error = np.mean((predictions - data.scores)[is_hidden] ** 2)
    assert squared_error < 0.9 * np.mean((data.scores.mean(0) - data.scores)[is_hidden] ** 2)


def test_dina_prediction_mixes_guess_and_slip_by_the_mastery_probability():
    result = skillsight.fit(simulate_dataset(DESIGNS["DINA"], 200, 1)[0], model="dina", engine="em")
    first_item = result.summary()["items"][0]
    mastery = result.diagnosis.mastery[:, 0]
    expected = mastery * (1 - first_item["slip"]) + (1 - mastery) * first_item["guess"]
    np.testing.assert_allclose(result.predict()[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("options", [{"model": "gdina", "engine": "em"}, OPTIONS[1]])
def test_item_with_steps_is_predicted_at_full_credit(options):
    data = load_dataset("steps").take(np.arange(300))
    predictions = skillsight.fit(data, **options).predict()
    np.testing.assert_allclose(predictions.mean(0), (data.scores == data.scores.max(0)).mean(0), atol=0.04)


def test_testlet_prediction_is_a_ratio_of_marginal_likelihoods():
    data, _ = build_testlet_design(200).simulate_dataset(1)
    data.scores[100:, [2, 22]] = MISSING
    result = skillsight.fit(data, model="rdina", structure="higher-order", engine="em", starts=1)
    model, point = result.model, result.estimate.point
    parameters = model.compute_node_probabilities(point), model.structure.compute_class_proportions(point)

    def compute_log_likelihood(responses):
        evaluator = LikelihoodEvaluator(model, result.encoded._replace(responses=responses))
        return evaluator.compute_log_likelihood(*parameters)[100:]

    predictions = result.predict()
    for item in (2, 22):
        completed_responses = data.responses.copy()
        completed_responses[:, item] = 1
        expected = np.exp(
            compute_log_likelihood(completed_responses) - compute_log_likelihood(data.responses)
        )
        np.testing.assert_allclose(predictions[100:, item], expected, atol=1e-6)

    sampled_predictions = prediction._predict_from_sampled_profiles(
        model, result.thinned_draws, result.encoded, 1, 1
    )
    assert np.abs(sampled_predictions - predictions).mean() < 0.01


@pytest.mark.parametrize(
    "design",
    [
        build_growth_design(60, 2),
        build_growth_design(60, 2)._replace(options={"structure": "transition"}),
        build_many_skills_design(60, 18),
    ],
)
def test_occasions_and_many_skills_are_predicted_better_than_by_item_means(design):
    data, _ = design.simulate_dataset(1)
    is_hidden = (np.random.default_rng(1).random(data.scores.shape) < 0.15) & (data.scores != MISSING)
    training_scores = np.where(is_hidden, MISSING, data.scores).astype(np.int8)
    result = skillsight.fit(replace(data, scores=training_scores), chains=1, iterations=300, **design.options)
    item_means = np.mean(training_scores, axis=0, where=training_scores != MISSING)
    squared_error = np.mean((result.predict() - data.scores)[is_hidden] ** 2)
    assert squared_error < 0.95 * np.mean((item_means - data.scores)[is_hidden] ** 2)
