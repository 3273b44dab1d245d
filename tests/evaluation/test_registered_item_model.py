"""An item model that is added to ITEM_MODELS at run time is available to the analyses."""

import numpy as np
import pytest

from skillsight import fit
from skillsight.data import QMatrix, QRow
from skillsight.errors import InputError
from skillsight.evaluation import ANALYSES, analyse
from skillsight.evaluation.planning.generating_model import build_generating_model
from skillsight.evaluation.settings import PopulationSettings
from skillsight.model import ITEM_MODELS, Link
from skillsight.model.simulate import simulate

Q = QMatrix(
    ("x", "y"), tuple(QRow(f"I{index}", levels) for index, levels in enumerate([(1, 0), (0, 1), (1, 1)] * 3))
)


@pytest.fixture
def type_name(monkeypatch):
    model_type = ITEM_MODELS["acdm"]._replace(title="Log-additive", link=Link.LOG)
    monkeypatch.setitem(ITEM_MODELS, "log_additive", model_type)
    return "log_additive"


def test_compare_includes_registered_item_model(type_name):
    model, point = build_generating_model(Q, type_name, PopulationSettings())
    data = simulate(model, point, 300, np.random.default_rng(0)).to_dataset(model)
    result = fit(data, model="dina", structure="saturated", engine="em", starts=1)
    assert "Log-additive, saturated" in analyse("compare", result, threads=1)["models"]["Model"]


def test_plan_accepts_registered_item_model(type_name):
    assert type_name in ANALYSES["plan"].settings.model_json_schema()["properties"]["rule"]["enum"]
    plan = analyse("plan", Q, rule=type_name, replications=2, threads=1)
    assert "answers follow Log-additive" in plan.notes[0]


def test_plan_rejects_unregistered_item_model():
    with pytest.raises(InputError, match="Setting rule: give 'dina'"):
        analyse("plan", Q, rule="log_additive")
