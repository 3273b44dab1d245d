"""`dir`, `help` and completion show every public name and option, and the released names still resolve."""

import inspect
import pydoc
import tomllib
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, get_origin

import pytest
import yaml
from typer.testing import CliRunner

import skillsight
from skillsight.estimation.q_matrix.options import EstimateQOptions
from skillsight.evaluation import ANALYSES
from skillsight.keywords import AnalysisKeywords, FitKeywords, ReadKeywords
from skillsight.reading import ReadOptions
from skillsight.simulation.options import SimulationKeywords, SimulationOptions
from skillsight_cli import app

ROOT = Path(__file__).parents[2]
# The import paths in the README and the user documentation of version 0.1.0.
RELEASED_PATHS = [
    "skillsight:evaluate",
    "skillsight:fit",
    "skillsight:load",
    "skillsight:model.simulate",
    "skillsight.evaluation:analyse",
    "skillsight.evaluation.models.compare:compare",
    "skillsight.model.simulate:simulate",
    "skillsight.reading:add_occasion",
    "skillsight.reading:example",
    "skillsight.reading:propose_anchors",
    "skillsight.reading:unmatched_students",
]
RELEASED_RESULT_ATTRIBUTES = [
    "data.q",
    "diagnosis.gained",
    "diagnosis.mastery",
    "draws.portrait",
    "draws.summary",
    "draws.table",
    "jags_files",
    "options.model_dump",
    "predictive",
    "reason",
    "score",
    "summary",
    "to_arviz",
    "to_dict",
]


@pytest.mark.parametrize("path", RELEASED_PATHS)
def test_a_released_import_path_is_callable(path):
    assert callable(resolve_name(path))


def test_released_attributes_and_keywords_resolve(results, evaluation):
    assert len(attrgetter(*RELEASED_RESULT_ATTRIBUTES)(results["higher-order"])) == len(
        RELEASED_RESULT_ATTRIBUTES
    )
    analysis_result = evaluation["accuracy"]
    assert (
        analysis_result.sentence
        and analysis_result.refit == {}
        and analysis_result["skills"]["Accuracy of the calls"]
    )
    assert skillsight.reading.example().dataset().q.items
    assert "anchors" in inspect.signature(skillsight.reading.add_occasion).parameters
    assert "by_name" in inspect.signature(skillsight.Result.score).parameters
    assert "log_likelihood" in inspect.signature(skillsight.Result.to_arviz).parameters


@pytest.mark.parametrize("name", skillsight.__all__)
def test_a_public_name_is_listed_documented_and_typed(name):
    value = getattr(skillsight, name)
    assert name in dir(skillsight)
    assert value.__doc__
    assert inspect.ismodule(value) or f"`{name}" in (ROOT / "docs/python.md").read_text()
    members = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else [(name, value)]
    for member_name, member in members:
        is_python_function = inspect.isfunction(member) or inspect.ismethod(member)
        if is_python_function and member_name[0] != "_" and member.__module__.startswith("skillsight"):
            signature = inspect.signature(member)
            assert inspect.getdoc(member), member_name
            assert signature.return_annotation is not signature.empty, member_name


@pytest.mark.parametrize(
    ("function", "model"),
    [
        (skillsight.fit, skillsight.FitOptions),
        (skillsight.load, ReadOptions),
        (skillsight.Result.score, ReadOptions),
        (skillsight.Calibration.score, ReadOptions),
        (skillsight.estimate_q, ReadOptions),
        (skillsight.estimate_q, EstimateQOptions),
        (skillsight.simulate, SimulationOptions),
    ],
)
def test_help_shows_each_option_with_its_default(function, model):
    parameters = inspect.signature(function).parameters
    help_text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    for name, field in model.model_fields.items():
        assert parameters[name].default == field.get_default(call_default_factory=True)
        assert f"\n    {name}  " in help_text


def test_the_static_keyword_types_agree_with_the_option_models():
    fields = skillsight.FitOptions.model_fields
    assert FitKeywords.__annotations__.keys() == fields.keys()
    for name, field in fields.items():
        if get_origin(field.annotation) is Literal or field.annotation in (bool, int, int | None):
            assert FitKeywords.__annotations__[name] == field.annotation
    assert ReadKeywords.__annotations__.keys() == ReadOptions.model_fields.keys()
    assert SimulationKeywords.__annotations__.keys() == SimulationOptions.model_fields.keys()
    setting_names = {name for analysis in ANALYSES.values() for name in analysis.settings.model_fields}
    assert AnalysisKeywords.__annotations__.keys() == setting_names
    assert setting_names <= inspect.signature(skillsight.analyse).parameters.keys()
    assert "cutoff=0.95" in skillsight.analyse.__doc__


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert skillsight.__version__ == version
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version
    assert CliRunner().invoke(app, ["--version"]).output == f"skillsight {version}\n"


@pytest.mark.parametrize(("synonym", "name"), [("crum", "llm"), ("C-RUM", "llm"), ("ncrum", "rrum")])
def test_model_synonym_error_names_the_supported_model(data, synonym, name):
    with pytest.raises(skillsight.InputError, match=f"called {name} here"):
        skillsight.fit(data, model=synonym)
    with pytest.raises(skillsight.InputError, match=f"called {name} here"):
        skillsight.analyse("plan", data.q, rule=synonym)
