from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.data import Dataset, QMatrix, QRow
from skillsight.inference.likelihood import compute_deviance
from tests.support import shared_data
from tests.support.dina_data import Q_ENTRIES, build_dataset, simulate_dina


def fit_em(data, **options):
    return skillsight.fit(data, **{"model": "dina", "engine": "em"} | options)


def test_fit_result_is_independent_of_thread_count():
    tiled_q = np.tile(Q_ENTRIES, (2, 1))
    large_dataset = build_dataset(simulate_dina(40_000, tiled_q)[0], tiled_q)
    for data, options in [
        (large_dataset, {}),
        (shared_data.load_dataset("levels"), {"model": "gdina", "starts": 10}),
    ]:
        serial_fit, threaded_fit = (fit_em(data, threads=thread_count, **options) for thread_count in (1, 3))
        assert serial_fit.estimate.deviance == threaded_fit.estimate.deviance
        np.testing.assert_array_equal(serial_fit.diagnosis.mastery, threaded_fit.diagnosis.mastery)
        assert serial_fit.estimate.deviance == pytest.approx(
            compute_deviance(serial_fit.model, serial_fit.estimate.point, serial_fit.encoded), abs=1e-3
        )


def test_multiple_starts_reach_lower_deviance_than_one_start():
    data, options = shared_data.load_dataset("fraction15"), {"model": "acdm", "monotone": False}
    assert (
        fit_em(data, **options).estimate.deviance < fit_em(data, starts=1, **options).estimate.deviance - 10
    )


def test_fit_returns_last_estimate_and_notice_at_iteration_limit():
    actual = fit_em(shared_data.load_dataset("ecpe"), iterations=4).to_dict()
    assert not actual["fit"]["converged"]
    assert 85_683 < actual["fit"]["deviance"] < 87_000
    assert any("Raise iterations" in notice for notice in actual["notices"])


def test_exception_in_progress_callback_cancels_fit():
    def cancel_fit(stage, progress_fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_em(build_dataset(simulate_dina()[0]), progress=cancel_fit)


def test_likelihood_does_not_underflow_with_1500_items():
    required_levels = np.tile(Q_ENTRIES, (125, 1))
    scores, true_profiles = simulate_dina(40, required_levels, guess=0.4, slip=0.4)
    result = fit_em(build_dataset(scores, required_levels), starts=1)
    model, point = result.model, result.estimate.point
    probability = model.compute_success_probabilities(point.coefficients)[model.latent_group_index]
    log_joint_by_class = (
        scores @ np.log(probability) + (1 - scores) @ np.log1p(-probability) + np.log(point.class_proportions)
    )
    assert result.estimate.deviance == pytest.approx(
        -2 * np.logaddexp.reduce(log_joint_by_class, axis=1).sum()
    )
    assert ((result.diagnosis.mastery > 0.5) == true_profiles).mean() > 0.95


@pytest.mark.parametrize("model", ["gdina", "llm", "rrum"])
def test_fit_resolves_label_switching_without_monotonicity(model):
    scores, true_profiles = simulate_dina(500)
    data = build_dataset(scores)
    result = fit_em(data, model=model, monotone=False)
    flipped_fit = fit_em(replace(data, scores=1 - scores), model="gdina", monotone=False, seed=3)
    assert ((result.diagnosis.mastery > 0.5) == true_profiles).mean() > 0.9
    assert ((flipped_fit.diagnosis.mastery > 0.5) != true_profiles).mean() > 0.9


def test_estimate_parameters_resolves_label_switching_from_negated_start():
    from skillsight.estimation import em

    result = fit_em(build_dataset(simulate_dina(500)[0]), model="llm", monotone=False)
    coefficients = result.estimate.point.coefficients
    flipped_point = result.estimate.point._replace(coefficients=-coefficients)
    refitted_estimate = em.estimate_parameters(
        result.model, result.encoded, result.options, lambda *_: None, start=flipped_point
    )
    np.testing.assert_allclose(refitted_estimate.point.coefficients, coefficients, atol=0.02)


def test_reversed_item_gets_notice_or_zero_discrimination_when_monotone():
    scores, _ = simulate_dina(500)
    scores[:, 4] = 1 - scores[:, 4]
    assert any("On Q5," in notice for notice in fit_em(build_dataset(scores), monotone=False).notices)
    constrained_item = fit_em(build_dataset(scores)).summary()["items"][4]
    assert (
        constrained_item["guess"]
        == pytest.approx(1 - constrained_item["slip"])
        == pytest.approx(scores[:, 4].mean())
    )


def test_item_without_responses_is_estimated_at_prior_mode():
    scores, _ = simulate_dina(200)
    scores[:, 0] = -1
    items = fit_em(build_dataset(scores), priors="guess[Q1]=beta(3,9); slip[Q1]=beta(2,10)").summary()[
        "items"
    ]
    assert (items[0]["guess"], items[0]["slip"]) == pytest.approx((2 / 10, 1 / 10), abs=1e-4)
    rdina_item = fit_em(build_dataset(scores), model="rdina", priors="flat").summary()["items"][0]
    assert rdina_item["parameters"] == pytest.approx({"intercept": -1.096, "effect": 2.192}, abs=1e-3)
    assert rdina_item["parameter_se"] == pytest.approx({"intercept": 2, "effect": 2}, abs=1e-3)


def test_weighted_fit_matches_fit_on_repeated_rows():
    scores, _ = simulate_dina(200)
    repeat_counts = np.random.default_rng(1).integers(0, 4, 200)
    weighted_summary = fit_em(
        build_dataset(scores, roster={"w": [str(7.5 * repeat_count) for repeat_count in repeat_counts]}),
        weight="w",
    ).summary()
    repeated_summary = fit_em(build_dataset(scores.repeat(repeat_counts, axis=0))).summary()
    for weighted_item, repeated_item in zip(
        weighted_summary["items"], repeated_summary["items"], strict=True
    ):
        assert weighted_item["parameters"] == pytest.approx(repeated_item["parameters"], abs=1e-3)
        assert weighted_item["guess_se"] > repeated_item["guess_se"]
    assert weighted_summary["skills"][0]["mastered_share"] == pytest.approx(
        repeated_summary["skills"][0]["mastered_share"], abs=1e-3
    )


def test_interleaved_groups_preserve_row_order_and_have_separate_proportions():
    mastery_rate = np.tile([[0.2], [0.8]], (500, 1))
    scores, true_profiles = simulate_dina(1000, mastery_rate=mastery_rate)
    actual = fit_em(build_dataset(scores, roster={"class": ["Oak", "Elm"] * 500}), group="class").to_dict()
    assert [student["student"] for student in actual["students"][:3]] == ["s0", "s1", "s2"]
    assert (np.array([student["profile"] for student in actual["students"]]) == true_profiles).mean() > 0.93
    mastery_proportions = {group["group"]: group["mastered_share"]["a"] for group in actual["groups"]}
    assert mastery_proportions == pytest.approx({"Oak": 0.2, "Elm": 0.8}, abs=0.05)


def simulate_two_strategy_dataset(compute_probability):
    rng = np.random.default_rng(2)
    strategy_skill_pairs = [(0, 2), (1, 3), (0, 3), (1, 2)] * 4
    identity = np.eye(4, dtype=int)
    rows = [
        QRow(f"Q{n}", tuple(identity[k].tolist()), name)
        for n, skill_pair in enumerate(strategy_skill_pairs)
        for name, k in zip("AB", skill_pair, strict=True)
    ]
    rows += [QRow(f"P{n}", tuple(identity[n % 4].tolist())) for n in range(12)]
    true_profiles = rng.random((4000, 4)) < 0.5
    probability = np.hstack(
        [
            compute_probability(true_profiles[:, strategy_skill_pairs], rng),
            np.where(np.tile(true_profiles, 3), 0.9, 0.1),
        ]
    )
    scores = (rng.random(probability.shape) < probability).astype(np.int8)
    return Dataset([str(n) for n in range(4000)], scores, QMatrix(tuple("abcd"), tuple(rows)))


def test_separate_strategies_fit_recovers_slip_per_strategy():
    data = simulate_two_strategy_dataset(
        lambda ideal_response, rng: np.maximum((ideal_response * [0.7, 0.95]).max(2), 0.15)
    )
    items = fit_em(data, strategies="separate").summary()["items"][:16]
    true_parameters = {"guess": 0.15, "slip[A]": 0.3, "slip[B]": 0.05}
    z_scores = [
        (item["parameters"][name] - true_parameters[name]) / item["parameter_se"][name]
        for item in items
        for name in true_parameters
    ]
    assert np.abs(z_scores).max() < 3.5
    assert 0.7 < np.std(z_scores) < 1.3


def test_kept_strategies_fit_recovers_strategy_choice():
    uses_strategy_b = np.random.default_rng(3).random(4000) < 0.3
    data = simulate_two_strategy_dataset(
        lambda ideal_response, rng: np.where(
            np.where(uses_strategy_b[:, None], ideal_response[..., 1], ideal_response[..., 0]), 0.9, 0.1
        )
    )
    kept_strategy_fit = fit_em(data, strategies="kept", structure="independent")
    assert kept_strategy_fit.diagnosis.strategy_choice[:, 1].mean() == pytest.approx(
        uses_strategy_b.mean(), abs=0.02
    )
    assert ((kept_strategy_fit.diagnosis.strategy_choice[:, 1] > 0.5) == uses_strategy_b).mean() > 0.9
    assert (
        kept_strategy_fit.estimate.deviance < fit_em(data, structure="independent").estimate.deviance - 1000
    )


def test_testlet_score_vectors_match_numerical_gradients():
    from skillsight.inference.information import iterate_score_vectors
    from skillsight.inference.likelihood import LikelihoodEvaluator

    result = fit_em(
        shared_data.load_dataset("pisa00", "q_testlets.csv"),
        model="rdina",
        structure="higher-order",
        starts=1,
    )
    model, point, encoded = result.model, result.estimate.point, result.encoded.take(slice(50))
    _, analytic_scores = next(iterate_score_vectors(model, point, encoded, 50))
    evaluator, coefficient_count = LikelihoodEvaluator(model, encoded), len(point.coefficients)
    for name, index, column in [
        ("coefficients", 3, 3),
        ("testlet_sd", 1, coefficient_count + 1),
        ("slope", 5, -1),
    ]:
        step = 1e-5 * (np.arange(getattr(point, name).size) == index)
        perturbed_points = [point._replace(**{name: getattr(point, name) + sign * step}) for sign in (1, -1)]
        upper_log_likelihood, lower_log_likelihood = (
            evaluator.compute_log_likelihood(
                model.compute_node_probabilities(perturbed_point),
                model.structure.compute_class_proportions(perturbed_point),
            )
            for perturbed_point in perturbed_points
        )
        np.testing.assert_allclose(
            analytic_scores[:, column], (upper_log_likelihood - lower_log_likelihood) / 2e-5, atol=1e-4
        )
