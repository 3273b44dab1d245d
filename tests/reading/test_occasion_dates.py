from datetime import date

import pandas as pd
import pytest

import skillsight
from skillsight.errors import InputError
from skillsight.reading import add_occasion
from skillsight.serialization.dataset import deserialize_dataset, serialize_dataset

Q = pd.DataFrame({"item": ["Q1", "Q2"], "Add": [1, 1]})


def load_occasions(names, **options):
    rows = [
        {"student": student, "occasion": name, "Q1": index % 2, "Q2": 1}
        for name in names
        for index, student in enumerate(["Ann", "Ben", "Cy"])
    ]
    return skillsight.load(pd.DataFrame(rows), Q, **options)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["2026-09-21", "2026-09-07"], (date(2026, 9, 7), date(2026, 9, 21))),
        (["07/09/2026", "21/09/2026"], (date(2026, 9, 7), date(2026, 9, 21))),
        (["01/02/2026", "01/03/2026"], ()),
        (["2025", "2026"], ()),
        (["Week 1", "Week 2"], ()),
    ],
)
def test_names_that_are_unambiguous_dates_give_the_dates(names, expected):
    assert load_occasions(names).occasion_dates == expected


@pytest.mark.parametrize("dates", ["2026-09-07,,2026-10-01", [date(2026, 9, 7), None, "2026-10-01"]])
def test_dates_option_is_stored_with_the_dataset(dates):
    data = deserialize_dataset(serialize_dataset(load_occasions(["1", "2", "3"], dates=dates)))
    assert data.occasion_dates == (date(2026, 9, 7), None, date(2026, 10, 1))


@pytest.mark.parametrize("dates", ["2026-09-07", "2026-10-01,2026-09-07", "soon,later", 5])
def test_invalid_dates_are_rejected(dates):
    with pytest.raises(InputError, match="Option dates"):
        load_occasions(["1", "2"], dates=dates)


def test_added_occasion_keeps_its_date():
    merged_dataset = add_occasion(load_occasions(["1"]), load_occasions(["1"], dates="2026-09-21"), "2")
    assert merged_dataset.occasion_dates == (None, date(2026, 9, 21))


def test_invalid_date_error_shows_the_expected_format():
    with pytest.raises(InputError, match="valid date in the form 2026-09-07"):
        load_occasions(["a", "b"], dates="7 Sep,14 Sep")
