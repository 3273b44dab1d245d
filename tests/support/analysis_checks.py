"""Invariants of every analysis result."""

import json
import re
import warnings
from unittest.mock import patch

from skillsight.evaluation import ANALYSES, binary_fit
from skillsight.evaluation.models import holdout
from skillsight.inference import prediction

# The cheapest settings that still execute every code path.
QUICK_SETTINGS = {
    name: {field: 2 for field in ("replications", "folds") if field in analysis.settings.model_fields}
    for name, analysis in ANALYSES.items()
    if analysis.input_kind == "result"
}
_SHORT_RUN_OPTIONS = {"iterations": 90, "warmup": 40}


def run_every_analysis(result, **settings):
    with (
        warnings.catch_warnings(),
        patch.dict(holdout._SAMPLER_OPTIONS, _SHORT_RUN_OPTIONS),
        patch.dict(binary_fit._SAMPLER_OPTIONS, _SHORT_RUN_OPTIONS),
        patch.object(prediction, "_PROFILE_RANGE", (32, 32)),
    ):
        warnings.simplefilter("error", RuntimeWarning)
        analysis_results = {
            name: ANALYSES[name].run(result, threads=1, **analysis_settings)
            for name, analysis_settings in (QUICK_SETTINGS | settings).items()
        }
    for name, analysis_result in analysis_results.items():
        assert_valid_result(analysis_result, name)
    return analysis_results


def assert_valid_result(analysis_result, name=""):
    record = analysis_result.to_dict()
    assert not re.search(r"\b(nan|inf|None)\b", json.dumps(record, allow_nan=False)), name
    assert record["sentence"].endswith("."), name
    if record["reason"]:
        return
    assert record["plots"] and record["figures"], name
    for statistic in record["figures"]:
        assert (statistic["value"] is None) == bool(statistic["reason"]), (name, statistic)
    for table in record["tables"]:
        assert len({len(column) for column in table["columns"].values()}) == 1, (name, table["name"])
    for plot in record["plots"]:
        if plot["kind"] == "heatmap":
            assert len(plot["values"]) == len(plot["values"][0]) == len(plot["names"]), name
        for series in plot.get("series", ()):
            assert len({len(values) for values in series.values() if isinstance(values, list)}) == 1, name
