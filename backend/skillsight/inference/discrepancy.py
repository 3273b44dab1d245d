"""Fit statistics of an MCMC run that are conditional on each student's sampled attributes.

The posterior predictive p-value (PPP) is the probability that replicated responses have at least the
observed sum of squared Pearson residuals. With D the conditional deviance, DIC = mean(D) + var(D) / 2, and
the tutorial's AIC = mean(D) + the number of parameters.
"""

from collections.abc import Mapping

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.kernels.class_sampling import sample_classes
from skillsight.inference.kernels.pattern_likelihoods import (
    LikelihoodWorkspace,
    accumulate_counts,
    allocate_workspace,
    compute_pattern_likelihoods,
)
from skillsight.inference.kernels.posterior_predictive import is_replicate_worse
from skillsight.inference.kernels.response_trie import ResponseTrie, build_response_trie, merge_equal_rows
from skillsight.inference.partial_mastery import posterior as partial_mastery
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.numerics.jit import jit_entry
from skillsight.numerics.parallel import map_in_threads
from skillsight.options import FitOptions

_MIN_DRAW_COUNT = 500
_MAX_DRAW_COUNT = 4_000
# Between those bounds, the draws are thinned to about this many (row, class) evaluations in total.
_EVALUATION_BUDGET = 5 * 10**7
# Each batch has a separate random stream, so that the result is independent of the thread count.
_BATCH_COUNT = 10


def compute_discrepancy_statistics(
    model: Model,
    encoded: EncodedResponses,
    draws: Parameters,
    traces: Mapping[str, np.ndarray],
    options: FitOptions,
) -> dict[str, float]:
    """`draws` is [chain, draw]. A sampler of person-level effects records both inputs in `traces`."""
    model, encoded = stack_occasions(model, encoded)
    if "deviance" in traces:
        deviance = traces["deviance"]
        exceeds_observed = traces["replicate_worse"]
    elif model.has_partial_mastery:
        deviance, exceeds_observed = partial_mastery.sample_discrepancies(
            model, draws.pool_chains(), encoded, options.seed, options.threads
        )
    else:
        deviance, exceeds_observed = _sample_discrepancies(model, encoded, draws.pool_chains(), options)
    mean_deviance = float(deviance.mean())
    effective_parameter_count = float(deviance.var()) / 2
    return {
        "ppp": float(exceeds_observed.mean()),
        "mean_deviance": mean_deviance,
        "dic": mean_deviance + effective_parameter_count,
        "dic_parameters": effective_parameter_count,
        "tutorial_aic": mean_deviance + model.count_parameters(),
    }


def _sample_discrepancies(
    model: Model, encoded: EncodedResponses, draws: Parameters, options: FitOptions
) -> tuple[np.ndarray, np.ndarray]:
    """The conditional deviance [draw], and whether the replicated discrepancy is the larger [draw].

    Sampling the classes given a draw of the parameters completes a draw from the joint posterior.
    """
    trie = build_response_trie(model, merge_equal_rows(encoded)[0])
    draws = draws.thin(_choose_draw_count(model, len(encoded.responses)))
    draw_count = len(draws.coefficients)
    batches = np.array_split(np.arange(draw_count), min(_BATCH_COUNT, draw_count))

    def sample_batch(batch_index: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([options.seed, batch_index])
        return _sample_batch(rng, model, trie, draws.select(batches[batch_index]))

    deviance, exceeds_observed = zip(
        *map_in_threads(sample_batch, range(len(batches)), options.threads), strict=True
    )
    return np.concatenate(deviance), np.concatenate(exceeds_observed)


def _choose_draw_count(model: Model, row_count: int) -> int:
    likelihood_cost = row_count * model.classes.class_count
    structure_cost = 20 * len(model.structure.ability_quadrature.nodes) * len(model.classes.profiles)
    budgeted_count = _EVALUATION_BUDGET // (likelihood_cost + structure_cost)
    return max(_MIN_DRAW_COUNT, min(_MAX_DRAW_COUNT, budgeted_count))


def _sample_batch(
    rng: np.random.Generator, model: Model, trie: ResponseTrie, draws: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    probabilities = np.ascontiguousarray(model.compute_node_probabilities(draws))
    class_proportions = np.ascontiguousarray(model.structure.compute_class_proportions(draws))
    response_counts = np.empty((*probabilities.shape, 2))
    exceeds_observed = np.empty(len(probabilities), bool)
    workspace = allocate_workspace(trie)
    _sample_counts(rng, trie, workspace, probabilities, class_proportions, response_counts, exceeds_observed)
    log_likelihood = response_counts[..., 1] * np.log(probabilities)
    log_likelihood += response_counts[..., 0] * np.log1p(-probabilities)
    return -2 * log_likelihood.sum((1, 2)), exceeds_observed


@jit_entry
def _sample_counts(
    rng: np.random.Generator,
    trie: ResponseTrie,
    workspace: LikelihoodWorkspace,
    probabilities: np.ndarray,
    class_proportions: np.ndarray,
    response_counts: np.ndarray,
    exceeds_observed: np.ndarray,
) -> None:
    """Fills `response_counts` [draw, node, latent_group, response] and `exceeds_observed` [draw]."""
    sampled_classes = np.empty(len(trie.leaves), np.int64)
    class_counts = np.empty(class_proportions.shape[1:])
    for draw in range(len(probabilities)):
        compute_pattern_likelihoods(trie, workspace, probabilities[draw], class_proportions[draw])
        sample_classes(rng, trie, workspace, sampled_classes)
        accumulate_counts(trie, workspace, probabilities[draw], response_counts[draw], class_counts)
    for draw in range(len(probabilities)):
        exceeds_observed[draw] = is_replicate_worse(rng, probabilities[draw], response_counts[draw])
