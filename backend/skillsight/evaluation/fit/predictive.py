"""Posterior predictive checks of the total score distribution and of the odds ratios of item pairs.

An EM fit has no draws, so all of its replicates are simulated from the point estimate.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    HeatMap,
    Plot,
    ResultTable,
    Series,
    Statistic,
)
from skillsight.evaluation.fit.margins import count_pairs, list_step_pairs
from skillsight.evaluation.fit.pairwise import Z_SCALE_LIMIT, build_pair_heat_map, build_pair_table
from skillsight.evaluation.point_estimate import list_step_names
from skillsight.evaluation.replications import spawn_generators, split_replications, stack_outcomes
from skillsight.evaluation.responses import (
    StudentSubsample,
    compute_cumulative_scores,
    subsample_students,
)
from skillsight.evaluation.settings import ReplicationSettings
from skillsight.evaluation.significance import SIGNIFICANCE_LEVEL, format_p_value
from skillsight.formatting import format_count
from skillsight.model import Model
from skillsight.model.simulate import simulate
from skillsight.results.result import Result

_BATCH_SIZE = 50
_MIN_SUBSAMPLE_SIZE = 200
_MAX_SUBSAMPLE_SIZE = 10_000
_MAX_MULTIPLICATIONS = 1e8


class _PredictiveCheck(NamedTuple):
    """`clause` is the check's part of the summary sentence."""

    clause: str
    has_misfit: bool
    statistic: Statistic
    tables: Sequence[ResultTable] = ()
    plots: Sequence[Plot | HeatMap] = ()


def split_work(result: Result, settings: ReplicationSettings) -> list[JsonObject]:
    return split_replications(settings.replications, _BATCH_SIZE)


def run_work_unit(result: Result, settings: ReplicationSettings, work_unit: JsonObject) -> JsonObject:
    model = result.model
    encoded = _select_students(result).encoded
    draws = None if result.estimate.draws is None else result.estimate.draws.pool_chains()
    _, observed = _compute_discrepancies(model, encoded.responses, encoded)
    score_counts = []
    # The replicates whose log odds ratio exceeds the observed one. A tie counts as one half.
    exceedance_counts = np.zeros(len(observed))
    power_sums = np.zeros((2, len(observed)))
    for rng in spawn_generators(settings.seed, work_unit):
        parameters = result.estimate.point
        if draws is not None:
            parameters = draws.select(int(rng.integers(len(draws.coefficients))))
        responses = simulate(model, parameters, encoded, rng).responses
        counts, log_odds_ratios = _compute_discrepancies(model, responses, encoded)
        score_counts.append(counts)
        exceedance_counts += (1 + np.sign(log_odds_ratios - observed)) / 2
        power_sums += log_odds_ratios, log_odds_ratios**2
    return {"scores": score_counts, "above": exceedance_counts, "odds": power_sums}


def merge_results(
    result: Result, settings: ReplicationSettings, outcomes: Sequence[JsonObject]
) -> AnalysisResult:
    _, encoded, notes = _select_students(result)
    score_counts, log_odds_ratios = _compute_discrepancies(result.model, encoded.responses, encoded)
    replicates = stack_outcomes(outcomes, "scores")
    scores = _check_score_distribution(score_counts, replicates)
    pairs = _check_odds_ratios(result.model, log_odds_ratios, outcomes, len(replicates))
    if result.estimate.draws is None:
        notes.append("This fit has no draws, so every replicate comes from its estimate.")
    return AnalysisResult(
        f"{scores.clause}{pairs.clause}.",
        "caution" if scores.has_misfit or pairs.has_misfit else "good",
        figures=[scores.statistic, pairs.statistic],
        tables=[*scores.tables, *pairs.tables],
        plots=[*scores.plots, *pairs.plots],
        notes=notes,
    )


def _check_score_distribution(observed: np.ndarray, replicates: np.ndarray) -> _PredictiveCheck:
    """By the Freeman–Tukey discrepancy of `observed` [score] and `replicates` [replication, score]."""
    expected_counts = replicates.mean(0)
    lower, upper = np.quantile(replicates, [0.025, 0.975], axis=0)
    distances = ((np.sqrt([observed, *replicates]) - np.sqrt(expected_counts)) ** 2).sum(1)
    ppp = float(np.mean(distances[1:] >= distances[0]))
    has_misfit = ppp < SIGNIFICANCE_LEVEL
    scores = np.arange(len(observed))
    columns = {
        "Score": scores,
        "Observed": observed,
        "Expected": expected_counts,
        "Low": lower,
        "High": upper,
    }
    series = [
        Series("Observed", scores, observed),
        Series("Model, with 95% of replicates", scores, expected_counts, lower, upper),
    ]
    return _PredictiveCheck(
        f"The model {'misses' if has_misfit else 'reproduces'} the score distribution "
        f"(PPP {format_p_value(ppp, 2)})",
        has_misfit,
        Statistic("score_ppp", "PPP of the score distribution", ppp, "p"),
        [ResultTable("scores", "Students by total score", columns)],
        [Plot("lines", "The score distribution", "Total score", "Students", series)],
    )


def _check_odds_ratios(
    model: Model, observed: np.ndarray, outcomes: Sequence[JsonObject], replication_count: int
) -> _PredictiveCheck:
    """`observed` holds the log odds ratios [pair]."""
    label = "Pairs with an extreme odds ratio"
    ppp = np.sum([outcome["above"] for outcome in outcomes], axis=0) / replication_count
    mean, mean_square = np.sum([outcome["odds"] for outcome in outcomes], axis=0) / replication_count
    variance = mean_square - mean**2
    is_tested = variance > 1e-9
    tested_count = int(is_tested.sum())
    if not tested_count:
        reason = "No two items were taken together."
        return _PredictiveCheck("", False, Statistic("extreme_pairs", label, None, "share", reason))
    ppp[~is_tested] = np.nan
    z_scores = np.where(is_tested, (observed - mean) / np.sqrt(variance), np.nan)
    extreme_count = int((np.abs(ppp - 0.5) > 0.5 - SIGNIFICANCE_LEVEL / 2).sum())
    proportion = extreme_count / tested_count
    has_misfit = proportion > SIGNIFICANCE_LEVEL + 2 * np.sqrt(SIGNIFICANCE_LEVEL / tested_count)
    names = list_step_names(model)
    pairs = list_step_pairs(model)
    columns = {"Observed odds ratio": np.exp(observed), "Replicated odds ratio": np.exp(mean), "PPP": ppp}
    plot_title = "Odds ratios against their replicates"
    return _PredictiveCheck(
        f", and {extreme_count:,} of {format_count(tested_count, 'item pair')} have an extreme odds ratio, "
        f"{'more' if has_misfit else 'no more'} than chance gives",
        has_misfit,
        Statistic("extreme_pairs", label, proportion, "share"),
        [build_pair_table(names, pairs, np.abs(z_scores), columns)],
        [build_pair_heat_map(plot_title, "z", names, pairs, z_scores, Z_SCALE_LIMIT)],
    )


def _select_students(result: Result) -> StudentSubsample:
    max_count = int(_MAX_MULTIPLICATIONS / len(result.model.item_models) ** 2)
    return subsample_students(result.encoded, min(_MAX_SUBSAMPLE_SIZE, max(_MIN_SUBSAMPLE_SIZE, max_count)))


def _compute_discrepancies(
    model: Model, responses: np.ndarray, design: EncodedResponses
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted student counts [score] and the log odds ratios [pair] of `responses`."""
    is_attempted, _ = compute_cumulative_scores(model, design.responses)
    score_counts = np.bincount((responses == 1).sum(1), design.weight, is_attempted.sum(1).max() + 1)
    log_odds_ratios = count_pairs(model, responses, design.weight).compute_log_odds_ratios()
    return score_counts, log_odds_ratios[list_step_pairs(model)]
