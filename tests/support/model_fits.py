"""A small fit of every model, structure and engine, with missing responses, for parametrized tests."""

from dataclasses import replace
from functools import cache

import numpy as np

import skillsight
from skillsight.data import MISSING
from skillsight.model import ITEM_MODELS
from tests.support.model_cases import (
    BASIC_Q,
    FACTORIAL_CASES,
    FEATURE_CASES,
    MIXED_ITEM_MODELS,
    STRUCTURES,
    ModelCase,
)

STUDENT_COUNT = 130
LONGITUDINAL_STUDENT_COUNT = 60

# Too few iterations to converge: the analyses must also handle unconverged fits.
_ENGINE_OPTIONS = {
    "em": {"engine": "em", "starts": 1},
    "mcmc": {"engine": "mcmc", "chains": 2, "iterations": 110},
    "jags": {"engine": "jags", "chains": 1, "iterations": 30},
}
_NOT_ENUMERATED = ("Long-DINA", "17 skills")
_SAMPLED_ONLY = ("prior", *_NOT_ENUMERATED)
_PARTIAL_MASTERY_CASE = ModelCase(BASIC_Q, {"model": "flexible", "partial_mastery": True})


def _build_fit_case(engine, name, case, **options):
    if engine == "mcmc" and any(word in name for word in _NOT_ENUMERATED):
        options["iterations"] = 20  # too few draws for LOO, which is slow without latent classes
    return f"{name}, {engine}", case._replace(options=case.options | _ENGINE_OPTIONS[engine] | options)


def _select_cases(structure_offset):
    """DINA under every structure, each other item model under one in rotation, and every feature case."""
    names = [f"dina, {structure}" for structure in STRUCTURES] + [
        f"{item_model}, {STRUCTURES[(index + structure_offset) % len(STRUCTURES)]}"
        for index, item_model in enumerate(ITEM_MODELS)
    ]
    return {name: FACTORIAL_CASES[name] for name in names} | FEATURE_CASES


# JAGS takes a second to start, so each of its fits gives each item a different item model.
FIT_CASES = dict(
    [
        *(
            _build_fit_case("em", name, case)
            for name, case in _select_cases(0).items()
            if not any(word in name for word in _SAMPLED_ONLY)
        ),
        *(_build_fit_case("mcmc", name, case) for name, case in _select_cases(1).items()),
        *(
            _build_fit_case(
                "jags",
                f"every rule, {structure}",
                ModelCase(BASIC_Q, {"model": MIXED_ITEM_MODELS, "structure": structure}),
            )
            for structure in STRUCTURES
        ),
        _build_fit_case("em", "weights", FACTORIAL_CASES["gdina, saturated"], weight="weight", group="half"),
        _build_fit_case("em", "hierarchy", FACTORIAL_CASES["gdina, saturated"], hierarchy="a>b>c"),
        _build_fit_case("jags", "Long-DINA", FEATURE_CASES["Long-DINA"]),
        _build_fit_case(
            "mcmc",
            "transitions",
            FEATURE_CASES["Long-DINA"],
            model="flexible",
            structure="transition",
            partial_mastery=True,
        ),
        _build_fit_case("mcmc", "partial mastery", _PARTIAL_MASTERY_CASE),
        _build_fit_case(
            "mcmc", "partial mastery by group", _PARTIAL_MASTERY_CASE, hierarchy="a>b", group="half"
        ),
    ]
)


@cache
def get_fit(name):
    """Fits `FIT_CASES[name]`. Student 0 has no responses; the roster has "half" and "weight"."""
    case = FIT_CASES[name]
    data = case._replace(options=case.options | {"weight": None, "partial_mastery": None}).simulate_dataset(
        LONGITUDINAL_STUDENT_COUNT if case.occasions else STUDENT_COUNT
    )
    data.scores[0] = MISSING
    rows = np.arange(len(data))
    roster = {"half": ["AB"[row % 2] for row in rows], "weight": [str(0.5 + row % 3) for row in rows]}
    return skillsight.fit(replace(data, roster=data.roster | roster), threads=1, **case.options)
