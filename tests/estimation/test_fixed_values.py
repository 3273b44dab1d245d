"""The fit options `fixed` and `initial_values`, and linking to an earlier fit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import skillsight
from skillsight import inference
from skillsight.data import QMatrix
from skillsight.errors import InputError
from skillsight.estimation import jags
from skillsight.estimation.chains.initial_values import sample_initial_coefficients
from skillsight.fitting import check_fit
from skillsight.options import FitOptions
from tests.support.dina_data import Q_ENTRIES, build_dataset, simulate_dina
from tests.support.engine_agreement import compute_z_scores

DATA = build_dataset(simulate_dina(300)[0])
EM_OPTIONS = {"model": "dina", "engine": "em", "threads": 1}


@pytest.mark.parametrize(
    ("model", "fixed_values"),
    [
        ("dina", {"guess[Q1]": 0.3, "slip[Q3]": 0.2}),
        ("lcdm", {"intercept[Q3]": -1, "main[Q3, a]": 0.5}),
        ("gdina", {"delta[Q3,a*b]": 0.4}),
        ("rrum", {"r_star[Q3]": 0.5}),
    ],
)
def test_em_maximizes_the_likelihood_over_the_free_parameters(model, fixed_values):
    result = skillsight.fit(DATA, **EM_OPTIONS | {"model": model}, fixed=fixed_values)
    point = result.estimate.point
    design = result.model.item_models[2].design
    coefficient_slice = result.model.coefficient_slices[2]
    is_free = ~result.model.is_fixed[coefficient_slice]

    def fill_coefficients(free_values):
        coefficients = point.coefficients.copy()
        coefficients[coefficient_slice][is_free] = free_values
        return coefficients

    optimum = minimize(
        lambda values: inference.compute_deviance(
            result.model, point._replace(coefficients=fill_coefficients(values)), result.encoded
        ),
        point.coefficients[coefficient_slice][is_free],
        method="SLSQP",
        constraints={
            "type": "ineq",
            "fun": lambda x: design.monotonicity_constraints @ fill_coefficients(x)[coefficient_slice],
        },
    )
    assert result.estimate.converged
    assert result.estimate.deviance == pytest.approx(optimum.fun, abs=0.005)
    values = result.get_item_values()
    assert {round(values[key], 9) for key in np.compress(result.model.is_fixed, list(values))} == set(
        fixed_values.values()
    )


def test_fixed_values_are_not_counted_and_have_no_errors():
    free_result = skillsight.fit(DATA, **EM_OPTIONS)
    fixed_result = skillsight.fit(DATA, **EM_OPTIONS, fixed="guess=0.2; guess[Q2]=0.25")
    summary = fixed_result.summary()
    statistics = summary["fit"]
    assert statistics["parameters"] == free_result.summary()["fit"]["parameters"] - 12
    assert statistics["bic"] == pytest.approx(statistics["deviance"] + 15 * np.log(300))
    assert [item["guess"] for item in summary["items"][:3]] == [0.2, 0.25, 0.2]
    item = summary["items"][0]
    assert (item["fixed"], item["guess_se"], item["guess_low"]) == (["guess"], None, None)
    assert 0 < item["slip_se"] < free_result.summary()["items"][0]["slip_se"]
    free_df, fixed_df = (
        skillsight.evaluate(result, ["m2"]).to_dict()["m2_df"] for result in (free_result, fixed_result)
    )
    assert fixed_df == free_df + 12
    tests = skillsight.compare({"free": free_result, "fixed": fixed_result}).to_dict()["tables"][1]["columns"]
    assert (tests["Model"], tests["df"]) == (["fixed"], [12])


def test_fits_with_different_fixed_values_are_not_nested():
    fits = {
        "one": skillsight.fit(DATA, **EM_OPTIONS, fixed={"guess[Q1]": 0.3}),
        "all": skillsight.fit(DATA, **EM_OPTIONS, fixed={"guess": 0.2}),
    }
    assert len(skillsight.compare(fits).tables) == 1


def test_fixed_guess_disables_partial_mastery_with_a_reason():
    result = skillsight.fit(DATA.take(np.arange(40)), fixed={"guess[Q3]": 0.25}, threads=1)
    assert (result.draws["guess"][..., 2] == 0.25).all()
    assert result.estimate.converged
    assert result.draws.required_length_factors[2] == 0
    assert "fixed values are for skills without degrees" in result.reason


@pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags cannot be installed here")
def test_the_sampler_and_jags_agree_on_the_free_parameters():
    models = [
        "dina",
        "dina",
        "flexible",
        "dina",
        "llm",
        "lcdm",
        "rdina",
        "rrum",
        "gdina",
        "dina",
        "dina",
        "flexible",
    ]
    fixed_values = (
        "guess[Q1]=0.4; slip[Q2]=0.4; slip[Q3]=0.2; guess[Q4]=0; slip[Q4]=0.3; main[Q5]=2; main[Q6,a]=0; "
        "intercept[Q7]=-1; pi_star[Q8]=0.8; baseline[Q9]=0.3; guess[Q12]=0.1; partial[Q12]=0.2; slip[Q12]=0.1"
    )
    options = {"model": models, "fixed": fixed_values, "priors": "hyperpriors", "chains": 2, "warmup": 200}
    native_result, jags_result = (
        skillsight.fit(DATA.take(np.arange(8)), engine=engine, iterations=iteration_count, **options)
        for engine, iteration_count in [("mcmc", 8_000), ("jags", 2_000)]
    )
    assert native_result.draws.names == jags_result.draws.names
    is_free = np.ptp(native_result.draws.values, axis=(0, 1)) > 0
    assert (~is_free).sum() == 13
    assert jags_result.draws.values[0, -1, ~is_free] == pytest.approx(
        native_result.draws.values[0, 0, ~is_free]
    )
    assert (
        abs(
            compute_z_scores(native_result.draws.values[..., is_free], jags_result.draws.values[..., is_free])
        ).max()
        < 5
    )


def test_initial_values_select_the_optimum_of_a_single_start():
    options = EM_OPTIONS | {"starts": 1, "iterations": 2}
    optimal_result = skillsight.fit(DATA, **EM_OPTIONS)
    optimal_start_result = skillsight.fit(DATA, **options, initial_values=optimal_result.get_item_values())
    distant_start_result = skillsight.fit(DATA, **options, initial_values={"guess": 0.49, "slip": 0.49})
    assert (
        optimal_start_result.estimate.deviance
        < optimal_result.estimate.deviance + 1
        < distant_start_result.estimate.deviance - 100
    )
    assert (
        optimal_start_result.summary()["fit"]["parameters"] == optimal_result.summary()["fit"]["parameters"]
    )


def test_chains_start_at_the_initial_values_inside_the_monotone_region():
    model = skillsight.fit(DATA, **EM_OPTIONS, initial_values={"guess": 0.9}).model
    guess, slip = model.compute_guess_and_slip(sample_initial_coefficients(model, np.random.default_rng(0)))
    assert (guess == 0.9).all()
    assert ((slip > 0) & (slip < 0.1)).all()


def test_linking_fixes_the_common_items_and_takes_the_earlier_model():
    source_result = skillsight.fit(DATA, **EM_OPTIONS | {"model": "llm"})
    items = [f"Q{number}" for number in range(1, 7)] + [f"N{number}" for number in range(6)]
    q = QMatrix.from_array(Q_ENTRIES[:, ::-1], items, ["b", "a"])
    target_dataset = replace(build_dataset(simulate_dina(200, seed=1, mastery_rate=0.7)[0]), q=q)
    linked_result = skillsight.fit(target_dataset, link_to=source_result, engine="em")
    assert linked_result.get_item_values(items[:6]) == pytest.approx(source_result.get_item_values(items[:6]))
    assert linked_result.model.is_fixed.sum() == 14
    assert linked_result.summary()["skills"][0]["mastered_share"] == pytest.approx(0.7, abs=0.08)
    restored_result = type(linked_result).from_bytes(linked_result.to_bytes(), target_dataset)
    assert restored_result.model.is_fixed.sum() == 14
    with pytest.raises(InputError, match="do not apply to dino"):
        skillsight.fit(target_dataset, link_to=source_result, model="dino", engine="em")
    with pytest.raises(InputError, match="other skills"):
        skillsight.fit(
            replace(target_dataset, q=QMatrix.from_array(Q_ENTRIES, items, ["b", "a"])), link_to=source_result
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": "guess[Q99]=0.2"}, "names no item"),
        ({"fixed": "guess[Q3]=0.2", "model": "llm"}, r"it has intercept\[Q3\]"),
        ({"fixed": "difficulty=0"}, "no item has a parameter"),
        ({"fixed": "guess=1.2"}, "is a probability"),
        ({"fixed": "guess=0.7; slip=0.6"}, "cannot raise"),
        ({"fixed": "baseline=0.7; delta=0.6", "model": "acdm"}, "outside 0 to 1"),
        ({"fixed": "partial[Q3]=0.5"}, "together with all"),
        ({"fixed": "guess=0.2", "partial_mastery": True}, "Option partial_mastery"),
        ({"fixed": "guess=nan"}, "finite"),
        ({"fixed": "0.2"}, "a name and a value"),
        ({"fixed": "guess[Q1]=0.2; guess[ Q1 ]=0.3"}, "given twice"),
        ({"fixed": "guess=0.7", "initial_values": "slip=0.6"}, "Option initial_values"),
    ],
)
def test_impossible_values_are_refused_by_name_before_the_fit(options, message):
    with pytest.raises(InputError, match=message):
        check_fit(DATA, FitOptions.from_values(**options))
