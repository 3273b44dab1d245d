import json
import subprocess
import sys

import pytest

import skillsight
from skillsight import InputError
from skillsight.evaluation import ANALYSES, analyse
from tests.support.analysis_checks import QUICK_SETTINGS
from tests.support.model_fits import get_fit


def round_trip_json(value):
    return json.loads(json.dumps(value, allow_nan=False))


@pytest.mark.parametrize("name", ["predictive", "compare", "bootstrap", "dif", "recovery", "m2"])
def test_work_units_on_deserialized_result_match_threaded_run(name):
    result, analysis = get_fit("dina, saturated, em"), ANALYSES[name]
    settings = QUICK_SETTINGS[name] and {"replications": 6 if name == "recovery" else 60}
    deserialized_result = skillsight.Result.from_bytes(result.to_bytes(), result.data)
    work_units = round_trip_json(analysis.split_work(deserialized_result, settings))
    assert len(work_units) > 1 or name == "m2"
    unit_results = [
        round_trip_json(analysis.run_work_unit(deserialized_result, settings, work_unit))
        for work_unit in reversed(work_units)
    ][::-1]
    assert (
        analysis.merge_results(deserialized_result, settings, unit_results).to_dict()
        == analysis.run(result, threads=2, **settings).to_dict()
    )


def test_evaluate_runs_non_slow_analyses_and_reports_progress():
    progress_fractions = []
    actual = skillsight.evaluate(
        get_fit("dina, saturated, em"),
        progress=lambda _, progress_fraction: progress_fractions.append(progress_fraction),
    ).to_dict()
    assert list(actual["findings"]) == [name for name, analysis in ANALYSES.items() if not analysis.is_slow]
    assert all(actual[name] is not None for name in ("m2", "m2_df", "rmsea2", "srmsr"))
    assert actual["reasons"] == {}
    assert progress_fractions == sorted(set(progress_fractions))


@pytest.mark.parametrize(
    ("name", "settings", "expected_text"),
    [
        ("m3", {}, "no analysis 'm3'. Choose from m2"),
        ("pvaf", {"cutoff": 95}, "Setting cutoff: give a number less than 1"),
        ("m2", {"seed": 1}, "Setting seed: m2 takes no settings"),
        ("dif", {"group": "school"}, "no roster column 'school'. The responses have half and weight"),
    ],
)
def test_analyse_raises_on_invalid_name_or_settings(name, settings, expected_text):
    with pytest.raises(InputError, match=expected_text):
        analyse(name, get_fit("dina, saturated, em"), **settings)


def test_importing_evaluation_does_not_import_numba():
    code = "import sys, skillsight.evaluation; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
