"""`check_fit` raises an InputError that names the invalid option or item before any engine runs."""

from dataclasses import replace

import numpy as np
import pytest

from skillsight import InputError
from skillsight.data import QMatrix
from skillsight.fitting import check_fit
from skillsight.options import FitOptions
from tests.support.dina_data import build_dataset, simulate_dina

DATA = build_dataset(
    simulate_dina(20)[0], roster={"class": ["A", ""] * 10, "w": ["1", "heavy"] * 10, "ones": ["1"] * 20}
)


def get_error_message(data=DATA, **options):
    with pytest.raises(InputError) as error:
        check_fit(data, FitOptions.from_values(**{"model": "dina", "engine": "em"} | options))
    return str(error.value)


def replace_q_rows(transform):
    return replace(DATA, q=QMatrix(DATA.q.skills, tuple(transform(list(DATA.q.rows)))))


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"model": "irt"}, "'irt' is not a model"),
        ({"model": ["dina", "llm"]}, "2 models for 12 items"),
        ({"model": "Q1=dina"}, "no model is named for Q2"),
        ({"model": {"Q99": "dina"}}, "no item Q99"),
        ({"colour": "red"}, "no such option"),
        ({"starts": 0}, "Option starts"),
        ({"hierarchy": "a>z"}, "no skill 'z'"),
        ({"hierarchy": "a>b,b>a"}, "before itself"),
        ({"hierarchy": "a"}, 'has no ">"'),
        ({"model": "lcdm", "priors": "slip=beta(1,3)"}, "no prior for 'slip'"),
        ({"priors": "slip=normal(0,1)"}, "cannot be the prior of slip"),
        ({"priors": "slip=beta(0.5,3)"}, "no mode"),
        ({"priors": "hyperpriors"}, "need a sampler"),
        ({"strategies": "kept"}, "needs items with several strategies"),
        ({"group": "school"}, "no roster column 'school'"),
        ({"group": "class"}, "student s1 has no group"),
        ({"weight": "w"}, "student s1 has the weight 'heavy'"),
        ({"weight": "ones", "engine": "mcmc"}, "defined for em"),
        ({"chains": 2}, "em has none"),
        ({"engine": "mcmc", "iterations": 100, "warmup": 100}, "counts the warm-up"),
    ],
)
def test_check_fit_raises_on_invalid_options(options, expected_message):
    assert expected_message in get_error_message(**options)


def test_check_fit_raises_on_gdina_with_multiple_strategies():
    data = replace_q_rows(
        lambda rows: [rows[0]._replace(strategy="A"), rows[1]._replace(item="Q1", strategy="B"), *rows[1:]]
    )
    assert "Q1 has several strategies, which G-DINA" in get_error_message(data, model="gdina")


def test_check_fit_raises_on_testlet_without_logit_link():
    assert "rdina" in get_error_message(
        replace_q_rows(lambda rows: [row._replace(testlet="x") for row in rows])
    )


def test_check_fit_raises_when_q_matrix_has_empty_row():
    assert "Q1 needs no skill" in get_error_message(
        replace_q_rows(lambda rows: [rows[0]._replace(required_levels=(0, 0)), *rows[1:]])
    )


def test_check_fit_raises_on_40_skills_with_saturated_structure_or_em():
    names = [f"n{n}" for n in range(40)]
    data = replace(DATA, scores=np.ones((20, 40), np.int8), q=QMatrix.from_array(np.eye(40), names, names))
    assert "too many for the saturated structure" in get_error_message(data, structure="saturated")
    assert "too many for em" in get_error_message(data, structure="independent")


def test_check_fit_raises_when_all_responses_are_missing():
    assert "nothing to fit" in get_error_message(replace(DATA, scores=np.full_like(DATA.scores, -1)))
