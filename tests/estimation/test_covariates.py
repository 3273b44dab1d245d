"""The fit option `covariates`. `benchmarks/covariates.py` measures the coverage of its intervals."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import skillsight
from skillsight.data.covariates import build_covariates, encode_covariates
from skillsight.errors import InputError
from skillsight.estimation import jags
from skillsight.fitting import check_fit
from skillsight.inference.covariate_scores import iterate_covariate_scores
from skillsight.inference.covariates import compute_covariate_deviance
from skillsight.options import FitOptions
from skillsight.reading.roster_join import join_roster
from skillsight.results.calibration import Calibration
from tests.support.covariate_data import COVARIATES, TRUE_EFFECTS, simulate_covariate_data
from tests.support.engine_agreement import compute_z_scores

DATA = simulate_covariate_data(500, seed=1)
EM_OPTIONS = {"model": "dina", "engine": "em", "threads": 1}


@cache
def get_em_result():
    return skillsight.fit(DATA, covariates=COVARIATES, **EM_OPTIONS)


def replace_column(name, cells):
    return replace(DATA, roster=DATA.roster | {name: list(cells)})


def test_em_recovers_the_effects_in_the_units_of_the_columns():
    summary = get_em_result().summary()
    assert [record["covariate"] for record in summary["covariates"]] == list(TRUE_EFFECTS)
    assert [record["reference"] for record in summary["covariates"]] == [None, "a", "a"]
    for record, expected in zip(summary["covariates"], TRUE_EFFECTS.values(), strict=True):
        assert abs(record["estimate"] - expected) < 2.5 * record["se"]
    assert summary["covariates"][0]["se"] < 0.015
    assert summary["fit"]["parameters"] == 2 * 16 + 2 * 4 + 3


def test_the_deviance_and_the_diagnosis_equal_a_direct_integration():
    result = get_em_result()
    point = result.estimate.point
    profiles = result.model.classes.profiles
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    ability = (result.encoded.covariates @ point.covariate_effect)[:, None] + nodes
    mastery = expit(ability[..., None, None] * point.slope[0] - point.difficulty[0])
    priors = np.einsum(
        "n,rnp->rp", weights / weights.sum(), np.where(profiles, mastery, 1 - mastery).prod(-1)
    )
    guess, slip = result.model.compute_guess_and_slip(point.coefficients)
    required_levels = DATA.q.required_levels
    success_probabilities = np.where(profiles @ required_levels.T == required_levels.sum(1), 1 - slip, guess)
    joint_probabilities = priors * np.where(
        DATA.scores[:, None] == 1, success_probabilities, 1 - success_probabilities
    ).prod(-1)
    assert result.estimate.deviance == pytest.approx(-2 * np.log(joint_probabilities.sum(1)).sum(), abs=0.01)
    posterior = joint_probabilities / joint_probabilities.sum(1, keepdims=True)
    assert result.diagnosis.mastery == pytest.approx(posterior @ profiles, abs=1e-4)
    assert result.predict() == pytest.approx(posterior @ success_probabilities, abs=1e-4)
    assert result.tables()["profiles"]["share"] == pytest.approx(priors.mean(0), abs=1e-4)


def test_scores_are_the_gradient_and_vanish_at_the_estimate_with_groups_and_a_hierarchy():
    result = skillsight.fit(DATA, covariates=["pretest"], group="arm", hierarchy="a>b", **EM_OPTIONS)

    def compute_gradient(point):
        chunks = iterate_covariate_scores(result.model, point, result.encoded, len(DATA))
        return sum(scores.sum(0) for _, scores in chunks)

    point = result.estimate.point
    assert abs(compute_gradient(point)[-1]) < 0.1
    point = point._replace(covariate_effect=point.covariate_effect / 2)
    direction = np.random.default_rng(0).normal(size=25) * 1e-5
    group_directions = direction[:-1].reshape(3, 2, 4)
    shifted_point = point._replace(
        difficulty=point.difficulty + group_directions[:, 0],
        slope=point.slope + group_directions[:, 1],
        covariate_effect=point.covariate_effect + direction[-1],
    )
    base_deviance, shifted_deviance = (
        compute_covariate_deviance(result.model, value, result.encoded) for value in (point, shifted_point)
    )
    assert compute_gradient(point)[-25:] @ direction == pytest.approx(
        (base_deviance - shifted_deviance) / 2, rel=1e-3
    )


@pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags cannot be installed here")
def test_the_sampler_and_jags_agree():
    data = DATA.take(np.arange(15))
    options = {"model": "dina", "covariates": COVARIATES, "priors": "covariate=normal(0.5,1)", "chains": 2}
    native_result, jags_result = (
        skillsight.fit(data, engine=engine, iterations=iteration_count, warmup=300, **options)
        for engine, iteration_count in [("mcmc", 12_000), ("jags", 2_500)]
    )
    assert native_result.draws.names == jags_result.draws.names
    z_scores = compute_z_scores(native_result.draws.values, jags_result.draws.values)
    assert abs(z_scores).max() < 4.5
    assert np.sqrt(np.mean(z_scores**2)) < 1.5
    assert abs(native_result.diagnosis.mastery - jags_result.diagnosis.mastery).mean() < 0.02
    assert np.isfinite(native_result.predictive().elpd_loo).all()


def test_default_fit_reports_its_resolved_options():
    result = skillsight.fit(DATA.take(np.arange(90)), covariates=COVARIATES, iterations=600, chains=2)
    summary = result.summary()
    assert (summary["structure"], summary["engine"], summary["partial_mastery"]) == (
        "higher-order",
        "mcmc",
        False,
    )
    assert "depends on pretest and arm" in summary["reason"]
    assert summary["covariates"][0]["low"] > 0


def test_scoring_uses_the_covariate_encoding_of_the_fit():
    result = get_em_result()
    calibration = Calibration.from_json(result.calibration.to_json())
    rows = np.flatnonzero(np.array(DATA.roster["arm"]) == "c")[:5]
    assert calibration.score(DATA.take(rows)).diagnosis.mastery == pytest.approx(
        result.diagnosis.mastery[rows]
    )
    restored_result = type(result).from_bytes(result.to_bytes(), DATA)
    assert restored_result.predict() == pytest.approx(result.predict())
    with pytest.raises(InputError, match="'d', which is not one of a, b and c"):
        calibration.score(replace_column("arm", "d" * len(DATA)))


def test_missing_covariate_is_mean_imputed_with_a_notice():
    result = get_em_result()
    mean = np.array(DATA.roster["pretest"], float).mean()
    missing_value_result, mean_value_result = (
        result.score(replace_column("pretest", [cell] * len(DATA))) for cell in ("NA", str(mean))
    )
    assert missing_value_result.diagnosis.mastery == pytest.approx(mean_value_result.diagnosis.mastery)
    assert any("pretest is blank for 500 students" in notice for notice in missing_value_result.notices)


def test_factor_makes_numbers_categorical():
    data = replace_column("school", np.resize(["10", "9"], len(DATA)).tolist())
    result = skillsight.fit(data, covariates="factor(school)", **EM_OPTIONS)
    assert [record["covariate"] for record in result.summary()["covariates"]] == ["school=10"]


def test_analyses_that_ignore_covariates_have_a_note():
    result = get_em_result()
    evaluation = skillsight.evaluate(result)
    assert "without the covariates" in evaluation["m2"].notes[-1]
    assert not any("covariates" in note for note in evaluation["accuracy"].notes)
    assert all(analysis_result.verdict != "undefined" for analysis_result in evaluation.values())
    nested_result = skillsight.fit(DATA, structure="higher-order", **EM_OPTIONS)
    tests = skillsight.compare({"with": result, "without": nested_result}).to_dict()["tables"][1]["columns"]
    assert (tests["Model"], tests["df"]) == (["without"], [3])


def test_groups_have_intervals_for_mastery_proportions_and_differences():
    summary = skillsight.fit(DATA, group="arm", **EM_OPTIONS).summary()
    groups = {record["group"]: record for record in summary["groups"]}
    assert len(summary["group_differences"]) == 3 * 4
    for record in summary["group_differences"]:
        pair = groups[record["group"]], groups[record["reference_group"]]
        proportions, errors = np.array(
            [
                [group[key][record["skill"]] for group in pair]
                for key in ("mastered_share", "mastered_share_se")
            ]
        )
        binomial_errors = np.sqrt(proportions * (1 - proportions) / pair[0]["students"])
        assert record["difference"] == pytest.approx(proportions[0] - proportions[1])
        assert ((binomial_errors < errors) & (errors < 1.5 * binomial_errors)).all()
        assert np.hypot(*binomial_errors) < record["se"] < 1.1 * np.hypot(*errors)


@pytest.mark.parametrize(
    ("cells", "expected_cells"),
    [
        (["3,5", "2,125", "4", "."], ["3.5", "2.125", "4", ""]),
        (["North", "NORTH", "South", "North"], ["North", "North", "South", "North"]),
    ],
)
def test_decimal_commas_and_letter_case_do_not_create_categories(cells, expected_cells):
    data, expected_data = replace_column("x", cells * 125), replace_column("x", expected_cells * 125)
    covariates = build_covariates(data, ["x"])
    assert covariates == build_covariates(expected_data, ["x"])
    np.testing.assert_array_equal(
        encode_covariates(data, covariates), encode_covariates(expected_data, covariates)
    )


def test_from_bytes_refuses_other_covariate_values():
    other_data = replace_column("pretest", DATA.roster["pretest"][::-1])
    with pytest.raises(InputError, match="not those of the result"):
        skillsight.Result.from_bytes(get_em_result().to_bytes(), other_data)


def test_a_roster_joins_by_student_in_any_order():
    frame = pd.DataFrame({"age": [12, 11, 10], "id": ["s2", "other", "s0"]})
    joined_dataset = join_roster(DATA.take(np.arange(3)), frame)
    assert joined_dataset.roster["age"] == ["10", "", "12"]
    assert "no row for 1 of the students" in joined_dataset.notices[-1]
    with pytest.raises(InputError, match="several rows for s2"):
        join_roster(DATA, pd.concat([frame, frame.head(1)]))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (DATA, {"covariates": "age"}, "no roster column 'age'"),
        (DATA, {"covariates": "arm", "group": "arm"}, "arm=b follows from"),
        (DATA, {"covariates": "pretest,pretest"}, "pretest follows from"),
        (DATA, {"covariates": "arm", "structure": "saturated"}, "saturated structure"),
        (DATA, {"covariates": "arm", "partial_mastery": True}, "Option partial_mastery"),
        (replace_column("arm", "a" * len(DATA)), {"covariates": "arm"}, "does not vary"),
        (replace_column("x", ["1,200", "2,400"] * 250), {"covariates": "x"}, "s0 has '1,200'"),
        (replace_column("x", ["45%", "60%"] * 250), {"covariates": "x"}, "s0 has '45%'"),
        (replace_column("name", DATA.students), {"covariates": "name"}, "500 categories"),
        (
            replace_column("x", ["absent", *DATA.roster["pretest"][1:]]),
            {"covariates": "x"},
            "s0 has 'absent'",
        ),
        (
            replace(DATA, occasions=("1", "2"), occasion=np.arange(500) % 2),
            {"covariates": "arm"},
            "one occasion",
        ),
    ],
)
def test_impossible_covariates_are_refused_by_name_before_the_fit(data, options, message):
    with pytest.raises(InputError, match=message):
        check_fit(data, FitOptions.from_values(**options))
