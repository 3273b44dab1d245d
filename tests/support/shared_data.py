"""Loads datasets and reference values from `SHARED_DIRECTORY`, a sibling of the checkout."""

import json
from functools import cache
from pathlib import Path

import pytest

import skillsight

SHARED_DIRECTORY = Path(__file__).parents[3] / "shared"


def get_path(*parts):
    if not SHARED_DIRECTORY.is_dir():
        pytest.skip("the shared data directory is not beside the checkout")
    return SHARED_DIRECTORY.joinpath(*parts)


def load_reference(name):
    return json.loads(get_path("reference", f"{name}.json").read_text())


@cache
def load_dataset(name, q="q.csv"):
    return skillsight.load(get_path("data", name, "responses.csv"), get_path("data", name, q))
