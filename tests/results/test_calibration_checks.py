import json
from functools import reduce
from operator import getitem

import pytest

import skillsight
from skillsight import Calibration, InputError
from skillsight.model import ITEM_MODELS
from tests.fixtures import RELEASE_DIRECTORY

CALIBRATION_DIRECTORY = RELEASE_DIRECTORY / "calibrations"


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("em", ["draws", "coefficients", 0, 0], 7),
        ("em", ["draws", "coefficients", 0, 1], -0.5),
        ("em", ["draws", "coefficients", 0, 0], 10**400),
        ("em", ["draws", "coefficients"], []),
        ("em", ["draws", "shares", 0, 0, 0], 3),
        ("em", ["draws", "shares", 0, 0, 0], -0.1),
        ("em", ["q", "rows", 0, "needs", 0], -1),
        ("em", ["groups"], []),
        ("em", ["summary"], {}),
        ("em", ["summary", "notices"], "text"),
        ("em", ["summary", "items", 0, "guess"], 2),
        ("em", ["summary", "fit", "deviance"], float("nan")),
        ("testlets", ["draws", "testlet_sd", 0, 0], -1),
        ("testlets", ["draws", "coefficients", 0, 0], 1e308),
        ("later_quiz", ["draws", "occasion_covariance", 0, 1, 1], -1),
        ("later_quiz", ["anchors", 0], -1),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_impossible_value_is_refused(name, path, value):
    calibration_record = json.loads((CALIBRATION_DIRECTORY / f"{name}.json").read_text())
    Calibration.from_json(json.dumps(calibration_record))
    reduce(getitem, path[:-1], calibration_record)[path[-1]] = value
    with pytest.raises(InputError, match="calibration"):
        Calibration.from_json(json.dumps(calibration_record))


@pytest.mark.parametrize("monotone", [True, False])
@pytest.mark.parametrize("model", ITEM_MODELS)
def test_estimates_on_the_boundary_are_accepted(model, monotone):
    data = skillsight.load(RELEASE_DIRECTORY / "responses.csv", RELEASE_DIRECTORY / "q.csv")
    small_dataset = data.take(data.is_latest.nonzero()[0][:8])
    calibration = skillsight.fit(
        small_dataset, model=model, monotone=monotone, engine="em", starts=1
    ).calibration
    restored_calibration = Calibration.from_json(calibration.to_json())
    assert restored_calibration.draws.coefficients.tolist() == calibration.draws.coefficients.tolist()


def test_a_maximum_of_zero_is_refused():
    calibration_record = json.loads((CALIBRATION_DIRECTORY / "em.json").read_text())
    calibration_record |= {"version": 2, "markings": [{"items": {"Q1": {"maximum": 0}}}]}
    with pytest.raises(InputError, match="calibration"):
        Calibration.from_json(json.dumps(calibration_record))
