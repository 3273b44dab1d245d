"""Estimates a Q-matrix from responses, alone or with a draft."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np

from skillsight import reading
from skillsight.data import Dataset, QMatrix
from skillsight.errors import InputError
from skillsight.estimation.q_matrix.options import DEFAULT_ITERATIONS, DEFAULT_STARTS, EstimateQOptions
from skillsight.estimation.q_matrix.plan import QPlan, plan_q_estimation
from skillsight.keywords import ReadKeywords
from skillsight.progress import ProgressCallback, ignore_progress
from skillsight.reading.q_draft import read_q_draft
from skillsight.results.q_estimate import QEstimate
from skillsight.results.q_estimate_building import build_q_estimate
from skillsight.signatures import document_keywords


@document_keywords(ReadKeywords, reading.ReadOptions)
def estimate_q(
    responses: Any,
    skills: int | Sequence[int] | str | None = None,
    *,
    draft: Any = None,
    confidence: float | None = None,
    model: Literal["auto", "dina", "dino", "acdm"] = "auto",
    starts: int = DEFAULT_STARTS,
    iterations: int = DEFAULT_ITERATIONS,
    seed: int = 1,
    progress: ProgressCallback = ignore_progress,
    **read_options: Unpack[ReadKeywords],
) -> QEstimate:
    """Estimates which item requires which skill. Each item may be conjunctive, additive or otherwise.

    responses   a path, a data frame or an array as for `load`, or a Dataset, whose Q-matrix is ignored
    skills      the number of skills, or those to choose from, such as range(2, 8). By default, the
                draft's number, or 1 to 7
    draft       a Q-matrix with "?" for the entries to learn, or NaN in a data frame or an array
    confidence  the prior probability that each stated entry of `draft` is right. By default, 1 if it has
                unsure entries and 0.9 if it has none
    model       the model of every item; "auto" learns each item's own
    starts      the number of pilot chains from factor solutions; as many perturbations follow them
    iterations  the length of each of the three final chains
    seed        the same seed gives the same estimate

    The remaining options are those of `load`.
    """
    options = EstimateQOptions.from_values(
        skills=skills, confidence=confidence, model=model, starts=starts, iterations=iterations, seed=seed
    )
    if isinstance(responses, Dataset) and read_options:
        raise InputError(f"Option {next(iter(read_options))}: a Dataset takes no reading options.")
    data = responses if isinstance(responses, Dataset) else _read_without_q(responses, read_options)
    q_draft = None if draft is None else read_q_draft(draft, data.q.items, data.labels)
    plan = plan_q_estimation(data, q_draft, options)
    return run_q_estimation(plan, progress, () if data is responses else data.notices)


def run_q_estimation(plan: QPlan, progress: ProgressCallback, notices: Sequence[str] = ()) -> QEstimate:
    # Imported on demand, so that the web process never imports numba.
    from skillsight.estimation.q_matrix.search import sample_posteriors

    return build_q_estimate(plan, sample_posteriors(plan, progress), notices)


def _read_without_q(source: Any, read_options: ReadKeywords) -> Dataset:
    """A Dataset with no skills."""
    responses = reading.read(source, **read_options)
    if responses.problems:
        raise InputError(responses.problems[0])
    return Dataset(
        responses.students,
        responses.scores,
        QMatrix.from_array(np.empty((len(responses.items), 0)), responses.items, ()),
        occasions=responses.occasions,
        occasion=responses.occasion,
        labels=responses.labels,
        notices=responses.notices,
    )
