"""The JAGS code of the transition structure, and of the saturated one over occasions."""

import subprocess
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING
from skillsight.estimation import jags
from skillsight.exports.mcmc_outputs import write_jags_files
from tests.support.engine_agreement import compare_engines
from tests.support.model_cases import ModelCase
from tests.support.transition_designs import simulate_study

pytestmark = pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags cannot be installed here")

DATES = (date(2026, 9, 7), date(2026, 9, 9), date(2026, 10, 5))


def simulate_short_term(student_count):
    """With dates and absences. "divide" is first assessed on the second occasion, and Q1 and Q7 repeat."""
    data = simulate_study(student_count, occasion_count=3, absence_probability=0.15)
    is_administered = np.array([[1, 1, 1, 0, 0, 0, 0, 0], [1, 0, 0, 1, 1, 0, 1, 0], [0, 0, 0, 0, 0, 1, 1, 1]])
    data.scores[is_administered[data.occasion] == 0] = MISSING
    return replace(data, occasion_dates=DATES)


@pytest.mark.parametrize(
    ("options", "iteration_count"),
    [
        ({"group": "group"}, 2_500),
        ({"model": "dina", "structure": "transition", "hierarchy": "add>divide"}, 2_000),
    ],
    ids=["degrees and groups", "named model and hierarchy"],
)
def test_native_sampler_and_jags_agree_within_monte_carlo_error(options, iteration_count):
    data = simulate_short_term(10)
    native_result, jags_result, z_scores = compare_engines(ModelCase(data.q, options), data, iteration_count)

    assert native_result.summary()["structure"] == "transition"
    assert abs(z_scores).max() < 5
    assert np.sqrt(np.mean(z_scores**2)) < 1.5
    native_summary, jags_summary = native_result.summary(), jags_result.summary()
    assert native_summary["fit"]["ppp"] == pytest.approx(jags_summary["fit"]["ppp"], abs=0.06)
    assert np.abs(jags_result.current.mastery - native_result.current.mastery).max() < 0.08
    for record, expected_record in zip(
        native_summary["transitions"], jags_summary["transitions"], strict=True
    ):
        assert record["gain_probability"] == pytest.approx(expected_record["gain_probability"], abs=0.04)


def test_saturated_sequences_agree_with_the_native_sampler():
    data = simulate_study(10, absence_probability=0.15)
    case = ModelCase(data.q, {"model": "dina", "structure": "saturated", "group": "group"})
    native_result, jags_result, z_scores = compare_engines(case, data, 1_500)

    assert abs(z_scores).max() < 5
    assert np.sqrt(np.mean(z_scores**2)) < 1.5
    assert jags_result.diagnosis.mastery == pytest.approx(native_result.diagnosis.mastery, abs=0.08)


def test_exported_files_run_in_standalone_jags(tmp_path):
    result = skillsight.fit(simulate_short_term(10), chains=1, iterations=40)
    write_jags_files(tmp_path, result.model, result.jags_files())
    subprocess.run(["jags", "run.cmd"], cwd=tmp_path, check=True, capture_output=True)

    monitored_names = {line.split()[0] for line in (tmp_path / "CODAindex.txt").read_text().splitlines()}
    assert {"gain_logit[1,3]", "gain_mean", "guess[8]"} <= monitored_names
    assert "divide, from Week 2 to Week 3" in (tmp_path / "key.csv").read_text()
