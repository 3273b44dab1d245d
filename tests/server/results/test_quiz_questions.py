"""The questions of one quiz of a term, on pages, in the API and in downloads."""

import csv
import io
import re
from functools import partial

import numpy as np
import pytest

from skillsight.data import MISSING
from tests.support.school_fits import fit_two_occasions
from tests.support.term_fits import fit_term

pytestmark = pytest.mark.sqlite_only


@pytest.mark.parametrize("create_result", [fit_term, partial(fit_two_occasions, True)])
def test_occasion_filter_restricts_items_and_responses(client, get_json, store_result, create_result):
    data = create_result().data
    fit_path = store_result(create_result())
    query = {"occasion": data.occasions[1]}
    response_counts = np.count_nonzero(data.scores[data.occasion == 1] != MISSING, axis=0).tolist()
    expected = {item: count for item, count in zip(data.q.items, response_counts, strict=True) if count}

    questions = get_json(f"{fit_path}/dashboard", **query)["questions"]
    assert {question["item"]: question["answered"] for question in questions} == expected
    content = client.get(f"/api{fit_path}/tables/questions.csv", params=query).content
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert {row["item"]: int(row["answered"]) for row in rows} == expected
    assert client.get(f"{fit_path}/questions", params=query).text.count('<th scope="row">') == len(expected)
    flag_counts = re.findall(r"(\d+) questions? to look at", client.get(fit_path, params=query).text)
    assert sum(map(int, flag_counts)) == sum(bool(question["problem"]) for question in questions)
    assert len(get_json(f"{fit_path}/dashboard")["questions"]) == len(data.q.items)
