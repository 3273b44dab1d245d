from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import skillsight
from skillsight.evaluation import analyse
from skillsight.evaluation.models.single_ability import predict_from_single_ability
from tests.support import shared_data
from tests.support.simulated_data import SimulationDesign, simulate_dataset

EM_OPTIONS = {"model": "dina", "engine": "em", "starts": 1}


def simulate_single_ability(student_count, item_count):
    """The responses and their true probabilities."""
    rng = np.random.default_rng(1)
    logits = rng.normal(size=(student_count, 1)) * rng.uniform(1, 2, item_count) + rng.normal(size=item_count)
    return rng.random(logits.shape) < expit(logits), expit(logits)


def test_single_ability_predictions_are_calibrated_on_hidden_responses():
    is_correct, true_probabilities = simulate_single_ability(1000, 40)
    is_visible = np.random.default_rng(2).random(is_correct.shape) < 0.8
    predictions = predict_from_single_ability(
        is_correct & is_visible, ~is_correct & is_visible, np.zeros(1000, int)
    )[~is_visible]
    assert np.polyfit(predictions, true_probabilities[~is_visible], 1) == pytest.approx([1, 0], abs=0.03)
    assert np.corrcoef(predictions, true_probabilities[~is_visible])[0, 1] > 0.95


def test_unrelated_skills_predict_better_than_one_ability():
    data, _ = simulate_dataset(SimulationDesign(slope=0.0), 200, 1)
    actual = analyse("holdout", skillsight.fit(data, **EM_OPTIONS))
    skill_loss, ability_loss, average_loss = actual["predictors"]["Log loss"]
    assert actual.verdict == "good"
    assert 0 < actual["gain_low"] < actual["gain"] == pytest.approx(ability_loss - skill_loss)
    assert ability_loss < average_loss
    assert actual["answers"] == data.scores.size


def test_responses_from_one_ability_give_a_caution():
    data, _ = simulate_dataset(SimulationDesign(), 200, 1)
    data = replace(data, scores=simulate_single_ability(200, 20)[0].astype(np.int8))
    actual = analyse("holdout", skillsight.fit(data, **EM_OPTIONS))
    assert actual.verdict == "caution"
    assert actual["gain_high"] < 0


def test_hidden_responses_do_not_reach_either_predictor():
    data, _ = simulate_dataset(SimulationDesign(), 100, 1)
    noise = np.random.default_rng(1).integers(2, size=data.scores.shape, dtype=np.int8)
    actual = analyse("holdout", skillsight.fit(replace(data, scores=noise), **EM_OPTIONS), folds=2)
    assert min(actual["predictors"]["Log loss"]) > np.log(2)


def test_items_with_steps_are_scored_at_full_credit():
    data = shared_data.load_dataset("steps").take(np.arange(300))
    actual = analyse("holdout", skillsight.fit(data, **EM_OPTIONS), folds=2)
    rates = (data.scores == data.scores.max(0)).mean(0)
    entropy = -np.mean(rates * np.log(rates) + (1 - rates) * np.log1p(-rates))
    *model_losses, average_loss = actual["predictors"]["Log loss"]
    assert average_loss == pytest.approx(entropy, abs=0.01)
    assert max(model_losses) < average_loss
