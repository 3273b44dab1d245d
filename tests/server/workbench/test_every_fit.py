"""Runs every analysis and page on every model, structure and engine, with missing responses."""

import re

import pytest
from sqlalchemy import select

from skillsight.evaluation import TOPICS
from skillsight_server.models import Fit
from skillsight_server.services import results
from skillsight_server.services.workbench import fit_analyses
from tests.support.analysis_checks import run_every_analysis
from tests.support.model_fits import FIT_CASES, get_fit


def get_undefined_analyses(result):
    """The names of the analyses expected to set `reason` for `result`. All others must have statistics."""
    model, undefined_names = result.model, set()
    if result.estimate.draws is not None:
        undefined_names |= {"bootstrap"}
    if model.q.strategies:
        undefined_names |= {"rules", "pvaf", "stepwise"}
    if model.space.profiles is None:
        undefined_names |= {"rmsd", "rules", "pvaf", "dif"}
    return undefined_names


def get_comparison_options(result):
    """The option overrides of one `compare` candidate, since fitting every candidate is slow."""
    if result.options.strategies == "separate":
        return {"strategies": "shared"}
    return {"model": "rdina"} if result.model.item_model_name != "rdina" else {"monotone": False}


def list_page_paths(result):
    page_paths = ["", "/students", f"/student?id={result.data.students[0]}"]
    page_paths += ["/questions", "/model", "/items", "/profiles", "/reports", "/downloads"]
    page_paths += ["/growth", "/transitions"] * bool(result.data.occasions) + ["/groups"] * bool(
        result.options.group
    )
    page_paths += ["/convergence"] * (result.options.engine != "em")
    return [*page_paths, *(f"/workbench/{topic}" for topic in TOPICS)]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("name", FIT_CASES)
def test_analyses_are_valid_or_undefined_and_pages_render_for_every_fit(client, db, store_result, name):
    fit_path = store_result(get_fit(name))
    result_reader = results.get_result_reader(db, db.scalars(select(Fit)).one())
    result = results.load_result(result_reader)

    analysis_results = run_every_analysis(result, compare={"candidates": [get_comparison_options(result)]})
    assert {
        name for name, analysis_result in analysis_results.items() if analysis_result.reason
    } == get_undefined_analyses(result)

    default_thresholds = {"not_yet": 0.2, "mastered": 0.8}
    for analysis, analysis_result in analysis_results.items():
        fit_analyses.cache_analysis_result(
            result_reader, analysis, default_thresholds, analysis_result.to_dict()
        )
    db.commit()
    for page_path in list_page_paths(result):
        response = client.get(fit_path + page_path)
        assert response.status_code == 200, page_path
        assert not {"nan", "NaN", "nan%", "inf"} & set(re.split(r"[<>\s]", response.text)), page_path
        assert "failed unexpectedly" not in response.text and "data-follow" not in response.text, page_path
