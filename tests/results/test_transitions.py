"""The result fields `transitions` and `gain_differences`, and their tables and figure."""

import json

import numpy as np
import pytest

import skillsight
from skillsight.errors import InputError
from skillsight.exports.outputs import write_outputs
from skillsight.model import build_model
from skillsight.model.simulate import simulate
from skillsight.options import FitOptions
from skillsight.plots.transitions import plot_population_growth
from skillsight.results.calibration import Calibration
from skillsight_cli.terminal import print_result
from tests.support.extension_designs import build_growth_design
from tests.support.transition_designs import GAIN, LOSS, simulate_study

SATURATED_EM_OPTIONS = {"model": "dina", "structure": "saturated", "engine": "em", "starts": 1, "threads": 1}


@pytest.fixture(scope="module")
def study_result():
    return skillsight.fit(simulate_study(600), group="group", **SATURATED_EM_OPTIONS)


def get_values(records, key):
    return np.array([record[key] for record in records])


def test_em_errors_match_the_replication_sd_and_intervals_cover():
    true_values = {"gain_probability": GAIN.ravel(), "loss_probability": LOSS.ravel()}
    true_values["gain_difference"] = GAIN[1] - GAIN[0]
    z_scores, is_covered = [], []
    for seed in range(30):
        summary = skillsight.fit(
            simulate_study(600, seed=seed), group="group", **SATURATED_EM_OPTIONS
        ).calibration.summary
        group_transitions = [record for group in summary["groups"] for record in group["transitions"]]
        for name, expected_values in true_values.items():
            records = summary["gain_differences"] if name == "gain_difference" else group_transitions
            estimate, error, lower_bounds, upper_bounds = (
                get_values(records, name + suffix) for suffix in ("", "_se", "_low", "_high")
            )
            z_scores += list((estimate - expected_values) / error)
            is_covered += list((lower_bounds <= expected_values) & (expected_values <= upper_bounds))
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.03)
    assert np.median(np.abs(z_scores)) == pytest.approx(0.674, abs=0.12)


def test_overall_gain_weights_each_group_by_its_students_without_the_skill(study_result):
    summary = study_result.summary()
    group_transitions = [group["transitions"] for group in summary["groups"]]
    gains = np.array([get_values(records, "gain_probability") for records in group_transitions])
    nonmastery_proportions = np.array(
        [1 - get_values(records, "from_share") for records in group_transitions]
    )

    overall_gains = get_values(summary["transitions"], "gain_probability")
    assert overall_gains == pytest.approx(np.average(gains, axis=0, weights=nonmastery_proportions))
    difference = summary["gain_differences"][0]
    assert (difference["group"], difference["reference_group"]) == ("treated", "control")
    assert difference["gain_difference"] == pytest.approx(gains[1, 0] - gains[0, 0])


def test_interval_has_a_width_where_no_student_changes():
    data = simulate_study(100)
    data.scores[100:] = data.scores[:100]
    for record in skillsight.fit(data, **SATURATED_EM_OPTIONS).summary()["transitions"]:
        assert record["loss_probability"] < 1e-3
        assert 0.05 < record["loss_probability_high"] < 0.5


@pytest.mark.parametrize("hierarchy", [None, "A1>A2>A3"])
def test_long_dina_tables_match_simulated_students(hierarchy):
    design = build_growth_design()
    options = FitOptions(**design.options, hierarchy=hierarchy)
    model = build_model(design.model.q, options, occasions=design.model.structure.occasions)
    parameters = design.true_parameters._replace(
        occasion_covariance=np.array([[1, 0.9, 0.2], [0.9, 2, -0.3], [0.2, -0.3, 0.7]])
    )
    profiles = simulate(model, parameters, 40_000, np.random.default_rng(1)).profiles.reshape(-1, 3, 4)
    states = np.stack([~profiles, profiles], axis=-1)
    frequencies = (states[:, :-1, :, :, None] & states[:, 1:, :, None, :]).mean(0)
    assert model.structure.compute_transition_tables(parameters)[0] == pytest.approx(frequencies, abs=0.008)


def test_single_occasion_has_no_transitions():
    data = simulate_study(50, occasion_count=1)
    result = skillsight.fit(data, **SATURATED_EM_OPTIONS)
    assert result.summary()["transitions"] == []
    assert "transitions" not in result.tables()


def test_command_output_has_the_tables_and_the_figure(study_result, tmp_path, capsys):
    summary = study_result.summary()
    print_result(study_result)
    stdout = capsys.readouterr().out
    assert f"{summary['transitions'][0]['gain_probability']:.3f}" in stdout
    assert "treated minus control" in stdout

    write_outputs(study_result.select_rows(np.arange(3)), tmp_path, "Study")
    for name, row_count in [("transitions", 2), ("group_transitions", 4), ("gain_differences", 2)]:
        assert len((tmp_path / f"{name}.csv").read_text().splitlines()) == 1 + row_count
    assert '"name":"divide"' in (tmp_path / "figures/transitions.html").read_text()


def test_growth_figure_has_each_skills_mastery_proportions(study_result):
    transitions = study_result.summary()["transitions"]
    traces = json.loads(plot_population_growth(study_result.data.occasions, transitions).to_json())["data"]
    for trace, record in zip(traces, transitions, strict=True):
        assert trace["name"] == record["skill"]
        assert trace["y"] == pytest.approx([record["from_share"], record["to_share"]], abs=1e-6)


def test_growth_figure_of_many_skills_has_a_subplot_for_each(study_result):
    record = study_result.summary()["transitions"][0]
    transitions = [record | {"skill": f"S{index}"} for index in range(12)]
    figure = json.loads(plot_population_growth(study_result.data.occasions, transitions).to_json())
    bands, lines = figure["data"][::2], figure["data"][1::2]
    assert len({line["yaxis"] for line in lines}) == len(figure["layout"]["annotations"]) == 12
    assert lines[11]["y"] == pytest.approx([record["from_share"], record["to_share"]], abs=1e-6)
    bound_names = ["from_share_low", "to_share_low", "to_share_high", "from_share_high"]
    assert bands[11]["y"] == pytest.approx([record[name] for name in bound_names], abs=1e-6)


def test_calibration_with_a_malformed_transition_is_refused(study_result):
    record = json.loads(study_result.calibration.to_json())
    record["summary"]["groups"][0]["transitions"][0]["gain_probability"] = "high"
    with pytest.raises(InputError, match="an estimate that is not a number"):
        Calibration.from_json(json.dumps(record))
