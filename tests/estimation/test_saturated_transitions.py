"""The saturated structure over occasions, against R TDCM and against enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING, QMatrix
from skillsight.errors import InputError
from skillsight.estimation.em.initial_values import RunFactory
from skillsight.estimation.em.label_switching import find_reversed_attributes, flip_attribute
from skillsight.estimation.em.problem import EMProblem
from skillsight.estimation.plan import plan_fit
from skillsight.fitting.fit import check_fit
from skillsight.model.simulate import simulate
from skillsight.model.stacking import stack_occasions
from skillsight.options import FitOptions
from skillsight.results.calibration import Calibration
from tests.support import shared_data
from tests.support.transition_designs import Q_ENTRIES, simulate_study

SATURATED_OPTIONS = {"model": "dina", "structure": "saturated", "threads": 1}


@pytest.fixture(scope="module")
def three_occasion_fit():
    data = simulate_study(150, occasion_count=3, absence_probability=0.2)
    data.scores[np.random.default_rng(0).random(data.scores.shape) < 0.1] = MISSING
    return skillsight.fit(data, engine="em", group="group", **SATURATED_OPTIONS)


def enumerate_sequences(result):
    """Profiles [sequence, occasion, skill], and P(sequence, responses) [student, sequence]."""
    data, point = result.data, result.estimate.point
    sequences = np.array(list(product(result.model.classes.get_representatives(), repeat=3)))
    guess, slip = result.model.compute_guess_and_slip(point.coefficients)
    success_probabilities = np.where(sequences @ Q_ENTRIES.T == Q_ENTRIES.sum(1), 1 - slip, guess)
    joint_probabilities = point.class_proportions[result.encoded.group[data.latest_rows]]
    for student, occasion, scores in zip(data.student_index, data.occasion, data.scores, strict=True):
        factors = np.where(
            scores == 1, success_probabilities[:, occasion], 1 - success_probabilities[:, occasion]
        )
        joint_probabilities[student] *= factors[:, scores != MISSING].prod(1)
    return sequences, joint_probabilities


def test_pre_post_reaches_the_deviance_and_transitions_of_r_tdcm():
    reference = shared_data.load_reference("pre_post_tdcm")
    result = skillsight.fit(shared_data.load_dataset("pre_post"), model="lcdm", structure="saturated")
    summary = result.summary()

    assert summary["engine"] == "em" and summary["fit"]["converged"]
    assert summary["fit"]["deviance"] <= reference["deviance"]
    assert summary["fit"]["parameters"] == reference["parameters"]
    for record, expected in zip(summary["transitions"], reference["transitions"], strict=True):
        assert {key: record[key] for key in expected} == pytest.approx(expected, abs=0.02)
        proportions = [record["from_share"], record["to_share"]]
        assert proportions == pytest.approx(reference["mastered_share"][record["skill"]], abs=0.02)


def test_deviance_and_diagnosis_with_absences_match_enumeration(three_occasion_fit):
    result = three_occasion_fit
    data = result.data
    sequences, joint_probabilities = enumerate_sequences(result)
    assert result.estimate.deviance == pytest.approx(-2 * np.log(joint_probabilities.sum(1)).sum())

    posterior = joint_probabilities / joint_probabilities.sum(1, keepdims=True)
    previous_occasions = {}
    for row, (student, occasion) in enumerate(zip(data.student_index, data.occasion, strict=True)):
        current_profiles = sequences[:, occasion]
        assert result.diagnosis.mastery[row] == pytest.approx(posterior[student] @ current_profiles)
        if student in previous_occasions:
            previous_profiles = sequences[:, previous_occasions[student]]
            assert result.diagnosis.gained[row] == pytest.approx(
                posterior[student] @ (current_profiles & ~previous_profiles)
            )
            assert result.diagnosis.lost[row] == pytest.approx(
                posterior[student] @ (previous_profiles & ~current_profiles)
            )
        else:
            assert np.isnan(result.diagnosis.gained[row]).all()
        previous_occasions[student] = occasion


def test_predictions_match_enumeration(three_occasion_fit):
    result = three_occasion_fit
    sequences, joint_probabilities = enumerate_sequences(result)
    guess, slip = result.model.compute_guess_and_slip(result.estimate.point.coefficients)
    success_probabilities = np.where(sequences @ Q_ENTRIES.T == Q_ENTRIES.sum(1), 1 - slip, guess)
    expected = np.einsum(
        "ps,soi->poi", joint_probabilities / joint_probabilities.sum(1, keepdims=True), success_probabilities
    )
    assert result.predict() == pytest.approx(expected[result.data.student_index, result.data.occasion])


def test_stored_calibration_reproduces_the_diagnosis(three_occasion_fit):
    result = three_occasion_fit
    scoring_result = Calibration.from_json(result.calibration.to_json()).score(result.data)
    np.testing.assert_allclose(scoring_result.diagnosis.gained, result.diagnosis.gained)
    assert scoring_result.summary()["transitions"] == result.summary()["transitions"]


def test_simulated_profiles_follow_the_transition_tables(three_occasion_fit):
    model, point = three_occasion_fit.model, three_occasion_fit.estimate.point
    profiles = simulate(model, point, 20_000, np.random.default_rng(1)).profiles.reshape(-1, 2, 3, 2)
    gain_rates = (~profiles[:, :, :-1] & profiles[:, :, 1:]).mean(0)
    assert gain_rates == pytest.approx(model.structure.compute_transition_tables(point)[..., 0, 1], abs=0.015)


def test_sampler_agrees_with_em_on_a_large_sample():
    data = simulate_study(1_000)
    em_summary = skillsight.fit(data, engine="em", **SATURATED_OPTIONS).summary()
    mcmc_result = skillsight.fit(data, engine="mcmc", chains=2, iterations=1_200, **SATURATED_OPTIONS)
    summary = mcmc_result.summary()

    assert {"parameter": "shares", "prior": "dirichlet(0.25)", "items": None} in summary["priors"]
    for record, expected in zip(summary["transitions"], em_summary["transitions"], strict=True):
        assert record == pytest.approx(expected, abs=0.012)
    for item, expected in zip(summary["items"], em_summary["items"], strict=True):
        assert item["guess_se"] == pytest.approx(expected["guess_se"], rel=0.15)
    assert mcmc_result.predictive().to_dict()["loo"] == pytest.approx(em_summary["fit"]["aic"], abs=6)


def test_reversed_skill_is_flipped_on_every_occasion():
    plan = plan_fit(
        simulate_study(200), FitOptions(**SATURATED_OPTIONS | {"model": "gdina", "monotone": False})
    )
    problem = EMProblem(*stack_occasions(plan.model, plan.encoded), 1)
    run = RunFactory(problem).create_default_run()
    run.iterate(200, 1e-3, problem.allocate_workspaces())
    flipped_run = flip_attribute(run, 1)
    flipped_run.iterate(5, 1e-3, problem.allocate_workspaces())

    assert flipped_run.deviance == pytest.approx(run.deviance, abs=0.1)
    assert (find_reversed_attributes(run), find_reversed_attributes(flipped_run)) == ([], [1])


@pytest.mark.parametrize(("occasion_count", "expected_engine"), [(4, "em"), (5, "mcmc")])
def test_auto_engine_is_em_only_with_a_student_for_each_sequence(occasion_count, expected_engine):
    plan = plan_fit(simulate_study(300, occasion_count), FitOptions(**SATURATED_OPTIONS))
    assert plan.options.engine == expected_engine


def test_unsupported_designs_are_rejected_before_fitting():
    options = FitOptions(**SATURATED_OPTIONS)
    with pytest.raises(InputError, match="2 skills on 9 occasions make more than 65,536 sequences"):
        check_fit(simulate_study(5, occasion_count=9), options)

    data = simulate_study(5)
    testlet_q = QMatrix(data.q.skills, tuple(row._replace(testlet="T") for row in data.q.rows))
    with pytest.raises(InputError, match="takes no testlets"):
        check_fit(replace(data, q=testlet_q), options.replace(model="rdina"))

    data.scores[data.occasion == 1, 3:] = MISSING
    with pytest.raises(InputError, match="occasion Week 2 does not assess divide"):
        check_fit(data, options)
