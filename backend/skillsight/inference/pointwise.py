"""Each student's log-likelihood under each draw, marginal over attributes and random effects."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.covariates import iterate_log_likelihoods
from skillsight.inference.kernels.e_step import write_posteriors
from skillsight.inference.kernels.pattern_likelihoods import LikelihoodWorkspace, compute_pattern_likelihoods
from skillsight.inference.kernels.response_trie import ResponseTrie, merge_equal_rows
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.partial_mastery.marginal_likelihood import estimate_pointwise_log_likelihoods
from skillsight.inference.sampled import estimate_marginal_log_likelihood
from skillsight.inference.transition import marginal_likelihood as transition
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.model.structural import TransitionStructure
from skillsight.numerics.chunks import split_rows
from skillsight.numerics.jit import jit_entry
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback, ignore_progress

# Bounds the memory of the intermediate array [draw, group, profile].
_DRAWS_PER_BATCH = 50
_PROGRESS_STAGE = "Computing each student's likelihood"


def compute_pointwise_log_likelihoods(
    model: Model,
    draws: Parameters,
    encoded: EncodedResponses,
    options: FitOptions,
    progress: ProgressCallback = ignore_progress,
) -> tuple[Iterator[np.ndarray], np.ndarray]:
    """Consecutive chunks of the log-likelihoods [case, draw], and the case index [student].

    Where the likelihood is exact, students with equal responses and groups form one case.
    """
    model, encoded = stack_occasions(model, encoded)
    if model.has_partial_mastery:
        return estimate_pointwise_log_likelihoods(
            model, draws, encoded, options.seed, progress, options.threads
        )
    if model.covariates:
        return iterate_log_likelihoods(model, draws, encoded), np.arange(len(encoded.responses))
    if not model.has_exact_likelihood:
        chunks = _iterate_sampled_chunks(model, draws, encoded, options, progress)
        return chunks, np.arange(encoded.student.max() + 1)
    distinct_rows, case_index = merge_equal_rows(encoded)
    return _iterate_exact_chunks(model, draws, distinct_rows, progress), case_index


def _iterate_exact_chunks(
    model: Model, draws: Parameters, encoded: EncodedResponses, progress: ProgressCallback
) -> Iterator[np.ndarray]:
    draw_count = len(draws.coefficients)
    row_count = len(encoded.responses)
    batches = (
        draws.select(slice(start, start + _DRAWS_PER_BATCH))
        for start in range(0, draw_count, _DRAWS_PER_BATCH)
    )
    class_proportions = np.concatenate(
        [model.structure.compute_class_proportions(batch) for batch in batches]
    )
    probabilities = np.ascontiguousarray(model.compute_node_probabilities(draws))
    for rows in split_rows(row_count, draw_count):
        progress(_PROGRESS_STAGE, rows.start / row_count)
        evaluator = LikelihoodEvaluator(model, encoded.take(rows))
        log_likelihoods = np.empty((draw_count, rows.stop - rows.start))
        _write_log_likelihoods(
            evaluator.trie, evaluator.workspace, probabilities, class_proportions, log_likelihoods
        )
        yield log_likelihoods.T.copy()


def _iterate_sampled_chunks(
    model: Model,
    draws: Parameters,
    encoded: EncodedResponses,
    options: FitOptions,
    progress: ProgressCallback,
) -> Iterator[np.ndarray]:
    """Each draw has a separate seed, so that the Monte Carlo errors are independent across draws."""
    draw_count = len(draws.coefficients)
    student_count = encoded.student.max() + 1
    estimate_log_likelihood: Callable[..., tuple[np.ndarray, Any]] = estimate_marginal_log_likelihood
    if isinstance(model.structure, TransitionStructure):
        estimate_log_likelihood = transition.estimate_marginal_log_likelihood
    for student_slice in split_rows(student_count, draw_count):
        is_in_chunk = (student_slice.start <= encoded.student) & (encoded.student < student_slice.stop)
        chunk = encoded.take(np.flatnonzero(is_in_chunk))
        chunk = chunk._replace(student=chunk.student - student_slice.start)
        log_likelihoods = np.empty((student_slice.stop - student_slice.start, draw_count))
        for draw in range(draw_count):
            completed_count = student_slice.start + len(log_likelihoods) * draw / draw_count
            progress(_PROGRESS_STAGE, completed_count / student_count)
            log_likelihoods[:, draw], _ = estimate_log_likelihood(
                model, draws.select(draw), chunk, options.seed + draw, threads=options.threads
            )
        yield log_likelihoods


@jit_entry
def _write_log_likelihoods(
    trie: ResponseTrie,
    workspace: LikelihoodWorkspace,
    probabilities: np.ndarray,
    class_proportions: np.ndarray,
    log_likelihoods: np.ndarray,
) -> None:
    """Fills `log_likelihoods` [draw, row]."""
    empty_posterior = np.empty((len(trie.leaves), 0))
    for draw in range(len(probabilities)):
        compute_pattern_likelihoods(trie, workspace, probabilities[draw], class_proportions[draw])
        write_posteriors(trie, workspace, empty_posterior, log_likelihoods[draw])
