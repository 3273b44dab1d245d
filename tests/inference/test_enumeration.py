"""Compare the likelihood kernel with enumeration, and EM estimates with SLSQP."""

from itertools import product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import skillsight
from skillsight.inference.likelihood import LikelihoodEvaluator
from tests.support import brute_force

seed_strategy = st.integers(0, 10_000)


@given(seed_strategy)
def test_likelihood_and_posteriors_equal_enumeration(seed):
    data, options = brute_force.generate_random_case(seed)
    actual = skillsight.fit(data, **options).to_dict()
    profiles, joint_probabilities = brute_force.compute_joint_probabilities(actual, data, options)
    # Only the higher-order structure is integrated, with fewer quadrature nodes than this reference.
    tolerance = 1e-3 if options["structure"] == "higher-order" else 1e-7
    assert actual["fit"]["deviance"] == pytest.approx(
        -2 * np.log(joint_probabilities.sum(1)).sum(), abs=30 * tolerance
    )
    posterior = joint_probabilities / joint_probabilities.sum(1, keepdims=True)
    mastery = [list(student["mastery"].values()) for student in actual["students"]]
    np.testing.assert_allclose(mastery, posterior @ (profiles == profiles.max(0)), atol=tolerance)
    np.testing.assert_allclose(
        [student_record["profile_chance"] for student_record in actual["students"]],
        posterior.max(1),
        atol=tolerance,
    )
    for student, student_posterior in zip(actual["students"], posterior, strict=True):
        map_candidates = profiles[student_posterior > student_posterior.max() - 2 * tolerance]
        if len(map_candidates) == 1:
            assert student["profile"] == map_candidates[0].tolist()


@settings(max_examples=8)
@given(seed_strategy)
def test_testlet_deviance_matches_integration_over_random_effect(seed):
    data, options = brute_force.generate_random_case(seed, student_count=300, testlets=True)
    actual = skillsight.fit(data, **options, priors="flat").to_dict()
    _, joint_probabilities = brute_force.compute_joint_probabilities(actual, data, options)
    assert actual["fit"]["deviance"] == pytest.approx(-2 * np.log(joint_probabilities.sum(1)).sum(), abs=0.05)


@given(seed_strategy)
@example(5760)  # A G-DINA item has a latent group with an expected count near 0.
def test_monotonicity_holds_for_all_nested_profile_pairs(seed):
    data, options = brute_force.generate_random_case(seed)
    actual = skillsight.fit(data, **options | {"monotone": True}).summary()
    profiles, q = brute_force.enumerate_profiles(data, options), data.q
    for item, item_step in zip(actual["items"], q.item_steps, strict=True):
        probability_by_profile = {
            profile: brute_force.compute_success_probability(
                item, item_step.rows, q.skills, q.levels, profile
            )
            for profile in profiles
        }
        for lower_profile, upper_profile in product(profiles, repeat=2):
            if np.less_equal(lower_profile, upper_profile).all():
                assert probability_by_profile[lower_profile] <= probability_by_profile[upper_profile] + 1e-8


@settings(max_examples=25)
@given(seed_strategy)
def test_item_parameters_maximize_constrained_expected_log_likelihood(seed):
    data, options = brute_force.generate_random_case(seed, student_count=200)
    result = skillsight.fit(data, **options)
    model, point = result.model, result.estimate.point
    _, counts, _ = LikelihoodEvaluator(model, result.encoded).compute_expected_counts(
        model.compute_node_probabilities(point), model.structure.compute_class_proportions(point)
    )
    for item, latent_group_slice, coefficient_slice in zip(
        model.item_models, model.latent_group_slices, model.coefficient_slices, strict=True
    ):
        design, (incorrect_counts, correct_counts) = item.design, counts[0, latent_group_slice].T

        def compute_probability(coefficients, design=design):
            return design.link.compute_probabilities(design.matrix, coefficients)

        def compute_loss(coefficients, incorrect_counts=incorrect_counts, correct_counts=correct_counts):
            clipped_probabilities = compute_probability(coefficients).clip(1e-6, 1 - 1e-6)
            return -correct_counts @ np.log(clipped_probabilities) - incorrect_counts @ np.log1p(
                -clipped_probabilities
            )

        def compute_constraint_slack(coefficients, design=design):
            increments = (
                np.diff(compute_probability(coefficients)[design.adjacent_groups]).ravel()
                if model.monotone
                else []
            )
            return np.concatenate(
                [compute_probability(coefficients), 1 - compute_probability(coefficients), increments]
            )

        optimum = minimize(
            compute_loss,
            point.coefficients[coefficient_slice],
            method="SLSQP",
            constraints={"type": "ineq", "fun": compute_constraint_slack},
        )
        if compute_constraint_slack(optimum.x).min() > -1e-7:
            assert optimum.fun > compute_loss(point.coefficients[coefficient_slice]) - 0.005
