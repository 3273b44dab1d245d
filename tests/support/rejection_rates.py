"""Estimates how often each hypothesis test rejects at the 5% level."""

import numpy as np

from skillsight.evaluation import analyse

_ITEM_MODEL_TITLES = {"dina": "DINA", "rdina": "RDINA", "acdm": "A-CDM", "rrum": "rRUM"}


def _list_rejections(values):
    return [p < 0.05 for p in values if p is not None]


def _build_test(name, extract_rejections, **settings):
    def run_test(design, result):
        analysis_result = analyse(name, result, threads=1, **settings)
        return [] if analysis_result.reason else extract_rejections(analysis_result, design)

    return run_test


def _run_likelihood_ratio_test(design, result):
    if result.estimate.draws is not None:
        return []
    saturated_options = {"model": "lcdm" if design.q.testlets else "gdina"}
    tables = {
        table.name: table
        for table in analyse("compare", result, threads=1, candidates=[saturated_options]).tables
    }
    return _list_rejections(tables["likelihood_ratios"].columns["p"]) if "likelihood_ratios" in tables else []


# Each function returns the rejections of one fit.
HYPOTHESIS_TESTS = {
    "M2": _build_test("m2", lambda analysis_result, _: _list_rejections([analysis_result["m2_p"]])),
    "Item pairs": _build_test("pairs", lambda analysis_result, _: [analysis_result["misfits"] > 0]),
    "Q3": _build_test("q3", lambda analysis_result, _: [analysis_result["dependent"] > 0]),
    "Person fit": _build_test("persons", lambda analysis_result, _: [analysis_result["unusual_share"]]),
    "Wald, rule": _build_test(
        "rules",
        lambda analysis_result, design: _list_rejections(
            analysis_result["items"][_ITEM_MODEL_TITLES[design.item_model]]
        ),
    ),
    "Wald, bias": _build_test(
        "dif", lambda analysis_result, _: _list_rejections(analysis_result["items"]["p"]), group="half"
    ),
    "Likelihood ratio": _run_likelihood_ratio_test,
    "Stepwise Wald": _build_test("stepwise", lambda analysis_result, _: [analysis_result["changes"] > 0]),
    "Entry by entry": _build_test("entries", lambda analysis_result, _: [analysis_result["changes"] > 0]),
}


def compute_rejection_rates(
    design, replication_count, tests=tuple(HYPOTHESIS_TESTS), corrupt_data=lambda data: data
):
    rejections = {name: [] for name in tests}
    for seed in range(replication_count):
        result = design.fit(corrupt_data(design.simulate_dataset(seed)))
        for name, test_rejections in rejections.items():
            test_rejections += HYPOTHESIS_TESTS[name](design, result)
    return {
        name: float(np.mean(test_rejections)) if test_rejections else None
        for name, test_rejections in rejections.items()
    }


def add_local_dependence(data):
    """Copies the first item's score to the second item in every third row of `data`."""
    data.scores[::3, 1] = data.scores[::3, 0]
    return data
