import tracemalloc

import arviz_stats
import numpy as np
import pytest
from scipy.special import logsumexp

import skillsight
from skillsight.data import MISSING
from skillsight.inference import likelihood
from skillsight.results.result import Result
from tests.support import shared_data
from tests.support.model_cases import CASES


def fit_case(name, student_count=40, **options):
    case = CASES[name]
    return skillsight.fit(
        case.simulate_dataset(student_count), **{"engine": "mcmc", "iterations": 400} | case.options | options
    )


@pytest.fixture(scope="module")
def dina_result():
    return fit_case("dina, saturated", iterations=2_000)


@pytest.mark.parametrize("model", ["dina", "rrum"])
def test_mcmc_fit_matches_tutorial_table_12(model):
    reference = shared_data.load_reference("fraction15_papers")["mcmc"][model]
    result = skillsight.fit(
        shared_data.load_dataset("fraction15"), model=model, engine="mcmc", iterations=4_000
    )
    fit = result.summary()["fit"]
    assert fit["ppp"] == pytest.approx(reference["ppp"], abs=0.05)
    assert fit["mean_deviance"] == pytest.approx(
        reference["mean_deviance"], abs={"dina": 4, "rrum": 20}[model]
    )
    assert fit["dic"] == pytest.approx(reference["dic"], abs={"dina": 80, "rrum": 250}[model])
    assert fit["tutorial_aic"] == fit["mean_deviance"] + {"dina": 61, "rrum": 92}[model]
    class_proportion = result.draws.summary["mean"][result.draws.names.index("share[11111]")]
    assert class_proportion == pytest.approx(reference["share_11111"]["mean"], abs=0.01)


def test_to_arviz_indexes_guess_and_slip_by_item(dina_result):
    posterior = dina_result.to_arviz().posterior
    assert dict(posterior["guess"].sizes) == {"chain": 4, "draw": 1_000, "item": 9}
    item = dina_result.summary()["items"][2]
    assert float(posterior["slip"].sel(item="Q3").mean()) == pytest.approx(item["slip"])


def test_draws_summary_matches_arviz(dina_result):
    summary, tree = dina_result.draws.summary, dina_result.to_arviz()
    index = summary["parameter"].index("slip[Q3]")
    slip = tree.posterior["slip"].sel(item="Q3")
    assert summary["rhat"][index] == pytest.approx(float(arviz_stats.rhat(slip)))
    assert summary["ess"][index] == pytest.approx(float(arviz_stats.ess(slip)))
    assert [
        summary[column_name][index] for column_name in ("mean", "sd", "2.5%", "25%", "50%", "75%", "97.5%")
    ] == pytest.approx(
        [slip.values.mean(), slip.values.std(), *np.quantile(slip, [0.025, 0.25, 0.5, 0.75, 0.975])]
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "every rule, hyperpriors",
            {"pi_star[Q4]", "r_star[Q4, a]", "interaction[Q9, a*b]", "guess_a", "share[101]"},
        ),
        ("every rule, higher-order, groups", {"difficulty[y, b]", "slope[x, c]", "delta[Q7, b]"}),
        ("flexible, pooled priors", {"partial[Q9, 2]", "partial_all"}),
        ("separate strategies", {"slip[Q1]", "slip[Q7, B]", "mastery[a]"}),
        ("levels", {"share[21]"}),
        (
            "Long-DINA with testlets",
            {"testlet_variance[U]", "anchor_variance[Q7]", "occasion_covariance[1, 2]"},
        ),
    ],
)
def test_draw_names_use_native_parameters_of_each_model(name, expected):
    result = fit_case(name, 12, iterations=40)
    assert expected <= set(result.draws.names)
    assert list(result.draws.table()) == ["chain", "draw", *result.draws.names]
    assert sum(entry[0, 0].size for entry in result.to_arviz().posterior.values()) == len(result.draws.names)


def test_draws_summary_round_trips_through_bytes(dina_result):
    assert (
        Result.from_bytes(dina_result.to_bytes(), dina_result.data).draws.summary == dina_result.draws.summary
    )


def test_portrait_returns_density_and_autocorrelation_per_chain(dina_result):
    draws, evaluation_points, density, autocorrelation = dina_result.draws.portrait(4)
    assert np.trapezoid(density, evaluation_points) == pytest.approx(1, abs=0.02)
    assert autocorrelation[1, 1] == pytest.approx(np.corrcoef(draws[1, 1:], draws[1, :-1])[0, 1], abs=0.01)


def test_waic_and_loo_match_arviz_on_enumerated_likelihood(dina_result):
    draws, responses = dina_result.estimate.draws, dina_result.encoded.responses[:, :, None]
    probability = dina_result.model.compute_success_probabilities(draws.coefficients)[
        ..., None, dina_result.model.latent_group_index
    ]
    class_likelihoods = np.where(
        responses == MISSING, 1, np.where(responses == 1, probability, 1 - probability)
    ).prod(-2)
    expected = np.log((class_likelihoods * draws.class_proportions).sum(-1))
    tree = dina_result.to_arviz(log_likelihood=True)
    assert np.allclose(tree.log_likelihood["y"], expected)

    predictive, arviz_loo = dina_result.predictive(), arviz_stats.loo(tree, pointwise=True, reff=1)
    assert np.allclose(predictive.elpd_loo, arviz_loo.elpd_i)
    assert np.allclose(predictive.pareto_k, arviz_loo.pareto_k)
    assert predictive.to_dict()["loo_se"] == pytest.approx(2 * arviz_loo.se, rel=0.02)
    lppd = logsumexp(expected, axis=(0, 1), b=1 / 4_000)
    assert predictive.to_dict()["waic"] == pytest.approx(-2 * (lppd - expected.var((0, 1), ddof=1)).sum())


def test_loo_approximates_leave_one_out_refit(dina_result):
    student_index = int(np.argmax(dina_result.predictive().lppd - dina_result.predictive().elpd_loo))
    training_data = dina_result.data.take(np.delete(np.arange(40), student_index))
    draws = (
        skillsight.fit(training_data, model="dina", engine="mcmc", iterations=4_000)
        .estimate.draws.pool_chains()
        .thin(2_000)
    )
    held_out_evaluator = likelihood.LikelihoodEvaluator(
        dina_result.model, dina_result.encoded.take([student_index])
    )
    log_likelihoods = [
        held_out_evaluator.compute_log_likelihood(*entry)
        for entry in zip(
            dina_result.model.compute_node_probabilities(draws), draws.class_proportions, strict=True
        )
    ]
    assert dina_result.predictive().elpd_loo[student_index] == pytest.approx(
        logsumexp(log_likelihoods, b=1 / 2_000), abs=0.15
    )


def test_elpd_loo_is_zero_for_student_with_no_responses():
    data = CASES["dina, saturated"].simulate_dataset(20)
    data.scores[3] = MISSING
    predictive = skillsight.fit(data, model="dina", engine="mcmc", iterations=200).predictive()
    assert predictive.elpd_loo[3] == pytest.approx(0, abs=1e-9)
    assert np.isfinite(list(predictive.to_dict().values())).all()


def test_predictive_peak_memory_is_below_student_by_draw_matrix_size(monkeypatch):
    result = fit_case("dina, saturated", 3_000, iterations=100)
    result.predictive()
    monkeypatch.setattr("skillsight.numerics.chunks._MAX_CHUNK_VALUES", 2**13)
    tracemalloc.start()
    result.predictive()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 3_000 * 200 * 8 / 3


def test_to_arviz_and_predictive_raise_without_enough_draws():
    em_result = fit_case("dina, saturated", engine="em")
    for method in (em_result.to_arviz, em_result.predictive):
        with pytest.raises(skillsight.InputError, match="mcmc or jags"):
            method()
    with pytest.raises(skillsight.InputError, match="need 100 draws"):
        fit_case("dina, saturated", iterations=20).predictive()


def test_single_draw_gives_none_rhat_and_nan_density():
    draws = fit_case("dina, saturated", chains=1, iterations=2).draws
    assert set(draws.summary["rhat"]) == {None}
    assert np.isnan(draws.portrait(0).density).all()


def test_simulated_loo_approximates_exact_loo(monkeypatch):
    result = fit_case("dina, higher-order", 10, chains=1, iterations=200)
    exact_elpd_loo = result.predictive().elpd_loo
    monkeypatch.setattr(type(result.model), "has_enumerable_profiles", False)
    assert result.predictive().elpd_loo == pytest.approx(exact_elpd_loo, abs=0.1)
