"""`skillsight.simulate` generates data with the stated parameters."""

from dataclasses import replace

import numpy as np
import pandas
import pytest
from scipy.special import expit

import skillsight
from skillsight.model import ITEM_MODELS
from tests.notebook.conftest import EM_OPTIONS, Q

STUDENT_COUNT = 20_000
STRATEGY_Q = pandas.DataFrame({"item": list("aab"), "strategy": list("ABA"), "x": [1, 0, 1], "y": [0, 1, 1]})


def compute_success_rates(simulation, profile):
    return simulation.data.scores[(simulation.profiles == profile).all(1)].mean(0)


@pytest.mark.parametrize("model", ITEM_MODELS)
def test_every_item_model_has_the_stated_guess_and_slip(model):
    guess = np.linspace(0.05, 0.35, 9)
    simulation = skillsight.simulate(Q, STUDENT_COUNT, model=model, guess=guess, slip=0.2)
    np.testing.assert_allclose(compute_success_rates(simulation, [0, 0]), guess, atol=0.02)
    np.testing.assert_allclose(compute_success_rates(simulation, [1, 1]), 0.8, atol=0.02)


@pytest.mark.parametrize(("model", "ideal_response"), [("dina", np.all), ("dino", np.any)])
def test_noiseless_responses_are_the_ideal_responses(model, ideal_response):
    simulation = skillsight.simulate(Q, 100, model=model, guess=0, slip=0)
    assert np.array_equal(simulation.data.scores[:, 2], ideal_response(simulation.profiles, axis=1))


def test_item_parameters_have_the_names_of_a_result():
    parameters = {"E3": {"intercept": -1, "main[add]": 2, "main[<b>carry]": 0.5}}
    simulation = skillsight.simulate(Q, STUDENT_COUNT, model="llm", item_parameters=parameters)
    rates = [compute_success_rates(simulation, profile)[2] for profile in ([0, 0], [1, 0], [0, 1])]
    np.testing.assert_allclose(rates, expit([-1, 1, -0.5]), atol=0.025)


@pytest.mark.parametrize(
    ("options", "is_correlated"),
    [
        ({"structure": "independent"}, False),
        ({"structure": "higher-order"}, True),
        ({"structure": "saturated"}, True),
        ({"partial_mastery": True}, True),
    ],
)
def test_every_structure_has_the_stated_mastery(options, is_correlated):
    profiles = skillsight.simulate(Q, STUDENT_COUNT, mastery=[0.3, 0.8], **options).profiles
    np.testing.assert_allclose(profiles.mean(0), [0.3, 0.8], atol=0.012)
    assert (np.corrcoef(profiles.T)[0, 1] > 0.1) == is_correlated


def test_partial_mastery_leaves_items_dependent_within_a_profile():
    simulation = skillsight.simulate(Q, STUDENT_COUNT, partial_mastery=True, temperature=1.2)
    scores = simulation.data.scores[simulation.profiles[:, 0] == 1]
    assert np.corrcoef(scores[:, 0], scores[:, 3])[0, 1] > 0.03


@pytest.mark.parametrize(
    "options", [{}, {"structure": "saturated"}, {"partial_mastery": True, "anchor_sd": 0.5}]
)
def test_occasions_have_the_stated_gain_and_loss(options):
    simulation = skillsight.simulate(Q, 10_000, occasions=3, gain=[0.2, 0.6], loss=0.1, **options)
    profiles = simulation.profiles.reshape(-1, 3, 2)
    was_mastered, is_mastered = profiles[:, :-1] == 1, profiles[:, 1:] == 1
    np.testing.assert_allclose(is_mastered.mean((0, 1), where=~was_mastered), [0.2, 0.6], atol=0.02)
    np.testing.assert_allclose(is_mastered.mean((0, 1), where=was_mastered), 0.9, atol=0.02)
    assert simulation.data.occasions == ("1", "2", "3")


def test_long_dina_follows_the_occasion_means():
    simulation = skillsight.simulate(
        Q, 5_000, occasions=["pre", "post"], structure="higher-order", occasion_means=[0, 5], anchor_sd=0.5
    )
    np.testing.assert_allclose(simulation.profiles.reshape(-1, 2, 2).mean((0, 2)), [0.5, 1], atol=0.025)


def test_shares_option_sets_profile_and_sequence_proportions():
    profiles = skillsight.simulate(Q, STUDENT_COUNT, shares={"10": 0.25, "11": 0.75}).profiles
    np.testing.assert_allclose(profiles.mean(0), [1, 0.75], atol=0.012)
    simulation = skillsight.simulate(Q, 3, occasions=2, shares={"00 to 10": 1})
    assert simulation.profiles.tolist() == [[0, 0], [1, 0]] * 3


def test_profiles_option_sets_the_true_profiles():
    profiles = skillsight.simulate(Q, 50).to_frame("profiles")
    simulation = skillsight.simulate(Q, profiles=profiles, guess=0, slip=0)
    assert simulation.to_frame("profiles").equals(profiles)
    assert np.array_equal(simulation.data.scores[:, :2], simulation.profiles)


@pytest.mark.parametrize(
    ("strategies", "expected_rate"), [("shared", 0.9), ("separate", 0.9), ("kept", 0.55)]
)
def test_success_rate_with_one_mastered_strategy_depends_on_strategies_option(strategies, expected_rate):
    simulation = skillsight.simulate(STRATEGY_Q, STUDENT_COUNT, strategies=strategies)
    assert compute_success_rates(simulation, [1, 0])[0] == pytest.approx(expected_rate, abs=0.03)


def test_hierarchies_levels_and_testlets():
    q = pandas.DataFrame(
        {"item": list("abcd"), "x": [1, 2, 0, 0], "y": [0, 0, 1, 1], "testlet": list("ssTT")}
    )
    simulation = skillsight.simulate(q, STUDENT_COUNT, hierarchy="y>x", testlet_sd={"s": 0, "T": 2})
    assert np.unique(simulation.profiles, axis=0).tolist() == [[0, 0], [0, 1], [1, 1], [2, 1]]
    correlations = np.corrcoef(simulation.data.scores[(simulation.profiles == 0).all(1)].T)
    assert abs(correlations[0, 1]) < 0.04 < 0.25 < correlations[2, 3]


def test_the_q_matrix_may_be_a_file_a_frame_an_array_or_a_dataset(data, tmp_path):
    Q.to_csv(tmp_path / "q.csv", index=False)
    sources = (tmp_path / "q.csv", Q, data.q.required_levels, data.q, data)
    assert len({skillsight.simulate(q, students=30, seed=4).data.scores.tobytes() for q in sources}) == 1
    assert not np.array_equal(*(skillsight.simulate(Q, 30, seed=seed).data.scores for seed in (1, 2)))


def test_a_simulation_from_a_fit_reproduces_its_item_means(result):
    for source in (result, result.calibration):
        simulation = skillsight.simulate(source, students=3_000)
        assert simulation.data.occasions == result.data.occasions
        assert len(simulation.data.latest_rows) == 3_000
        assert np.abs(simulation.data.scores.mean(0) - result.data.scores.mean(0)).mean() < 0.045


def test_a_simulation_from_a_result_copies_its_design(data):
    is_missing = np.random.default_rng(1).random(data.scores.shape) < 0.2
    result = skillsight.fit(
        replace(data, scores=np.where(is_missing, -1, data.scores)), group="school", **EM_OPTIONS
    )
    simulated_data = skillsight.simulate(result).data
    assert np.array_equal(simulated_data.scores == -1, is_missing)
    assert simulated_data.roster == data.roster
    with pytest.raises(skillsight.InputError, match="a fit has its own parameters"):
        skillsight.simulate(result, guess=0.1)


def test_the_model_package_simulates_from_a_model_object(results):
    result = results["em"]
    simulation = skillsight.model.simulate(result.model, result.estimate.point, 7, np.random.default_rng(1))
    assert simulation.to_dataset(result.model).scores.shape == (7, 9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"students": 0}, "Option students"),
        ({"students": 10**9}, "the limit"),
        ({"guess": 1.5}, "Option guess"),
        ({"guess": [0.1, 0.2]}, "2 values for 9"),
        ({"guess": {"E1": 0.1}}, "missing or unknown: E2"),
        ({"guess": 0.7, "slip": 0.7}, "more than 1"),
        ({"gain": 0.2}, "Option gain: it has no effect"),
        ({"model": "auto"}, "a named model"),
        ({"model": "dina", "partial_mastery": True}, "needs the model flexible"),
        ({"item_parameters": {"E1": {"main": 1}}}, "Choose from guess and slip"),
        ({"item_parameters": {"E1": {"guess": 2}}}, "between 0 and 1"),
        ({"shares": {"00": 0.5}}, "add up to 1"),
        ({"shares": {"0": 1}}, "not a profile"),
        ({"shares": {"01": 1}, "hierarchy": [("add", "<b>carry")]}, "without its prerequisite"),
        ({"profiles": [[0, 3]]}, "the levels of the skill"),
        ({"structure": "transition"}, "several occasions"),
        ({"gues": 0.1}, "no such option"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(skillsight.InputError, match=message):
        skillsight.simulate(Q, **options)


def test_simulation_from_a_result_keeps_the_effect_of_a_covariate():
    simulation = skillsight.simulate(Q, 300)
    hours = simulation.profiles.sum(1) + np.random.default_rng(2).normal(size=300)
    data = replace(simulation.data, roster={"hours": list(map(str, hours)), "email": ["a@example.org"] * 300})
    result = skillsight.fit(data, covariates=["hours"], **EM_OPTIONS)

    resimulation = skillsight.simulate(result, students=3_000)

    assert list(resimulation.data.roster) == ["hours"]
    correlation = np.corrcoef(
        np.array(resimulation.data.roster["hours"], float), resimulation.profiles.sum(1)
    )
    assert correlation[0, 1] == pytest.approx(np.corrcoef(hours, simulation.profiles.sum(1))[0, 1], abs=0.08)
    assert "Covariates" in repr(result)
