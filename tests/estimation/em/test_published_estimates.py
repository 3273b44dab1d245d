"""Compare EM with Huo and de la Torre's tables, R GDINA's estimates and the deviances in peers_em.csv."""

import csv
import subprocess
import sys

import numpy as np
import pytest

import skillsight
from skillsight.inference.information import compute_covariance
from tests.support import shared_data

REFERENCE_KEY_BY_Q_FILE = {"q.csv": "dina", "q_strategies.csv": "multiple_strategy_dina"}


def fit_fraction15(q):
    return skillsight.fit(shared_data.load_dataset("fraction15", q), model="dina", engine="em")


def get_column(items, name):
    return [item[name] for item in items]


@pytest.mark.parametrize("q", REFERENCE_KEY_BY_Q_FILE)
def test_estimates_and_fit_statistics_match_table_4(q):
    actual, published_values = (
        fit_fraction15(q).to_dict(),
        shared_data.load_reference("fraction15_papers")["em"][REFERENCE_KEY_BY_Q_FILE[q]],
    )
    for name in ("deviance", "aic", "bic"):
        assert actual["fit"][name] == pytest.approx(published_values[name], abs=0.06)
    for name in ("guess", "slip"):
        assert get_column(actual["items"], name) == pytest.approx(
            get_column(published_values["items"], name), abs=0.015
        )


@pytest.mark.parametrize("q", REFERENCE_KEY_BY_Q_FILE)
def test_items_only_standard_errors_match_table_4(q):
    result, published_values = (
        fit_fraction15(q),
        shared_data.load_reference("fraction15_papers")["em"][REFERENCE_KEY_BY_Q_FILE[q]]["items"],
    )
    items_only_covariance = compute_covariance(
        result.model, result.estimate.point, result.encoded, items_only=True
    )
    guess, slip = np.sqrt(items_only_covariance.diagonal()).reshape(-1, 2).T
    # Item 1's guess is on the boundary at 0, so its standard error depends on the stopping tolerance.
    assert guess[0] == pytest.approx(published_values[0]["guess_se"], abs=0.015)
    assert guess[1:] == pytest.approx(get_column(published_values, "guess_se")[1:], abs=0.008)
    assert slip == pytest.approx(get_column(published_values, "slip_se"), abs=0.008)
    assert (result.covariance.diagonal() >= items_only_covariance.diagonal()).all()


def test_single_and_multiple_strategy_profiles_agree_for_80_percent_of_students():
    single_strategy, multiple_strategy = (
        fit_fraction15(q).diagnosis.mastery[:, :5] >= 0.5 - 1e-9 for q in REFERENCE_KEY_BY_Q_FILE
    )
    assert 0.80 <= (single_strategy == multiple_strategy).all(1).mean() <= 0.81


@pytest.mark.parametrize(
    ("q", "profile_count", "class_count"), [("q.csv", 32, 10), ("q_strategies.csv", 128, 23)]
)
def test_indistinguishable_profiles_have_equal_proportions(q, profile_count, class_count):
    actual = fit_fraction15(q).summary()
    assert actual["fit"]["parameters"] == 30 + profile_count - 1
    assert actual["fit"]["identified_parameters"] == 30 + class_count - 1
    assert sum(entry["size"] - 1 for entry in actual["indistinguishable"]) == profile_count - class_count
    proportion_by_profile = {tuple(entry["profile"]): entry["share"] for entry in actual["profiles"]}
    for latent_class in actual["indistinguishable"]:
        assert None in latent_class["profile"]
        for profile in latent_class["profiles"]:
            assert proportion_by_profile[tuple(profile)] == pytest.approx(
                latent_class["share"] / latent_class["size"]
            )


def test_dina_on_ecpe_matches_r_gdina():
    actual = skillsight.fit(shared_data.load_dataset("ecpe"), model="dina", engine="em").to_dict()
    reference = shared_data.load_reference("ecpe_gdina")["dina"]
    for name in ("deviance", "parameters", "aic", "bic"):
        assert actual["fit"][name] == pytest.approx(reference[name], abs=0.01)
    for name in ("guess", "slip"):
        assert get_column(actual["items"], name) == pytest.approx(
            get_column(reference["items"], name), abs=3e-4
        )
        assert get_column(actual["items"], f"{name}_se") == pytest.approx(
            get_column(reference["items"], f"{name}_se"), rel=2e-3
        )
    proportions = {"".join(map(str, entry["profile"])): entry["share"] for entry in actual["profiles"]}
    assert proportions == pytest.approx(reference["profile_shares"], abs=5e-4)
    first_five_mastery = [list(student["mastery"].values()) for student in actual["students"][:5]]
    np.testing.assert_allclose(first_five_mastery, reference["first_five_students"], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (
            "gdina_linear_hierarchy",
            {"model": "gdina", "hierarchy": "lexical>cohesive,cohesive>morphosyntactic"},
        ),
        ("dina_independent", {"model": "dina", "structure": "independent"}),
    ],
)
def test_other_structures_on_ecpe_match_r_gdina(name, options):
    actual = skillsight.fit(
        shared_data.load_dataset("ecpe"), engine="em", monotone=False, **options
    ).summary()["fit"]
    reference = shared_data.load_reference("ecpe_gdina")[name]
    assert actual["deviance"] == pytest.approx(reference["deviance"], abs=0.02)
    assert actual["parameters"] == reference["parameters"]


def test_default_starts_reach_lowest_reference_deviance(tmp_path):
    data, deviance_differences = {}, {}
    for name, student_count in {"n10k": 10_000, "n100k": 100_000}.items():
        script = shared_data.get_path("tools", "simulate.py")
        subprocess.run([sys.executable, script, tmp_path, "--students", str(student_count)], check=True)
        data[name] = skillsight.load(tmp_path / "responses.csv", tmp_path / "q.csv")
    rows = list(csv.DictReader(shared_data.get_path("reference", "peers_em.csv").read_text().splitlines()))
    for case in {(row["data"], row["q"], row["model"]) for row in rows}:
        name, q, model = case
        result = skillsight.fit(
            data[name] if name in data else shared_data.load_dataset(name, q),
            model=model.removeprefix("HO"),
            structure="higher-order" if model == "HODINA" else "saturated",
            monotone=model == "LCDM",
            engine="em",
        )
        min_deviance = min(
            float(row["deviance"]) for row in rows if (row["data"], row["q"], row["model"]) == case
        )
        deviance_differences[case] = (
            result.estimate.deviance - min_deviance if result.estimate.converged else np.inf
        )
    assert len(deviance_differences) == 28
    assert {case: difference for case, difference in deviance_differences.items() if difference > 0.1} == {}
