"""Compiles the kernels ahead of time, or loads them from the cache, by running small fits."""

import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from skillsight.data import Dataset, QMatrix
from skillsight.fitting.fit import fit
from skillsight.fitting.q_estimation import estimate_q

_SHORT_RUN: dict[str, Any] = {"chains": 1, "iterations": 4}


def compile_default_kernels() -> None:
    """The kernels of the default fit of one test."""
    fit(_build_dataset()).summary()


def compile_remaining_kernels() -> None:
    """The kernels of every other engine and sampler, most used first."""
    for compile_kernels in _REMAINING_STEPS:
        compile_kernels()


def compile_all_kernels() -> None:
    """Fills the cache with one process for each core, since numba compiles under a global lock."""
    steps = (compile_default_kernels, *_REMAINING_STEPS)
    with ProcessPoolExecutor(min(len(steps), os.process_cpu_count() or 1)) as executor:
        for future in [executor.submit(step) for step in steps]:
            future.result()


def _compile_transition_kernels() -> None:
    fit(_build_longitudinal_dataset(), **_SHORT_RUN).summary()


def _compile_em_kernels() -> None:
    fit(_build_dataset(), model="dina", engine="em").summary()
    # This size selects the float32 E-step.
    large_data = _build_dataset(8, student_count=1_000)
    fit(large_data, model="dina", engine="em", structure="saturated", starts=1, iterations=2)


def _compile_class_sampler_kernels() -> None:
    fit(_build_dataset(), partial_mastery=False, **_SHORT_RUN).summary()
    # This size selects the HMC sampler of the logit and log links.
    data = _build_dataset(student_count=100)
    fit(data, model="llm", engine="mcmc", structure="saturated", **_SHORT_RUN)


def _compile_person_sampler_kernels() -> None:
    data = _build_dataset()
    testlet_q = QMatrix(data.q.skills, tuple(row._replace(testlet="passage") for row in data.q.rows))
    longitudinal_data = _build_longitudinal_dataset()
    for dataset in (_build_dataset(8), _build_dataset(17), longitudinal_data, replace(data, q=testlet_q)):
        fit(dataset, partial_mastery=False, **_SHORT_RUN).summary()
    fit(longitudinal_data, structure="higher-order", **_SHORT_RUN).summary()


def _compile_q_estimation_kernels() -> None:
    estimate_q(_build_dataset(), skills=2, starts=2, iterations=20)


def _compile_covariate_kernels() -> None:
    data = _build_dataset()
    fit(replace(data, roster={"pretest": data.students}), covariates=["pretest"], **_SHORT_RUN).summary()


_REMAINING_STEPS = (
    _compile_transition_kernels,
    _compile_em_kernels,
    _compile_class_sampler_kernels,
    _compile_person_sampler_kernels,
    _compile_q_estimation_kernels,
    _compile_covariate_kernels,
)


def _build_longitudinal_dataset() -> Dataset:
    data = _build_dataset()
    return replace(
        data, students=data.students[:10] * 2, occasions=("1", "2"), occasion=np.repeat([0, 1], 10)
    )


def _build_dataset(skill_count: int = 2, student_count: int = 20) -> Dataset:
    """Random scores on two items for each skill and one item that requires two skills."""
    required_levels = np.vstack([np.eye(skill_count), np.eye(skill_count), np.arange(skill_count) < 2])
    item_count = len(required_levels)
    q = QMatrix.from_array(required_levels, _list_names(item_count), _list_names(skill_count))
    scores = np.random.default_rng(0).integers(2, size=(student_count, item_count), dtype=np.int8)
    return Dataset(_list_names(len(scores)), scores, q)


def _list_names(count: int) -> list[str]:
    return [str(index) for index in range(count)]
