"""Finds the highest posterior modes with short pilot chains, and then samples from them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from skillsight.estimation.q_matrix import starts
from skillsight.estimation.q_matrix.alignment import average_aligned_draws, match_skills
from skillsight.estimation.q_matrix.chain import Sampler, unpack_masks
from skillsight.estimation.q_matrix.item_update import ADDITIVE, CONJUNCTIVE, ITEM_MODEL_NAMES
from skillsight.estimation.q_matrix.options import (
    CHAIN_COUNT,
    MIN_ITEMS_PER_SKILL,
    PILOT_SWEEPS,
    EstimateQOptions,
)
from skillsight.estimation.q_matrix.plan import QPlan, QPosterior
from skillsight.estimation.q_matrix.sweep import ChainState, EntryPrior
from skillsight.formatting import format_count
from skillsight.progress import ProgressCallback

# A chain whose score exceeds the minimum by more than this has negligible posterior mass.
_MAX_SCORE_GAP = 20.0
_DRAWS_PER_CHAIN = 150


class _Pilot(NamedTuple):
    score: float
    state: ChainState


def sample_posteriors(plan: QPlan, progress: ProgressCallback) -> list[QPosterior]:
    """An independently sampled posterior for each of `plan.skill_counts`."""

    def report_progress(index: int, fraction: float) -> None:
        stage = f"Trying {format_count(plan.skill_counts[index], 'skill')}"
        progress(stage, (index + fraction) / len(plan.skill_counts))

    return [
        _sample_posterior(
            plan.responses, plan.prior[:, :skill_count], plan.options, partial(report_progress, index)
        )
        for index, skill_count in enumerate(plan.skill_counts)
    ]


def _sample_posterior(
    responses: np.ndarray,
    prior: np.ndarray,
    options: EstimateQOptions,
    report_progress: Callable[[float], None],
) -> QPosterior:
    """`responses` is int8 [row, item]. `prior` [item, skill] is P(entry = 1), or NaN if unspecified.

    `report_progress` receives the completed fraction.
    """
    search = _Search(responses, prior, options)
    sampler = search.sampler
    pilot_count = 2 * options.starts
    pilots: list[_Pilot] = []
    for index in range(pilot_count):
        report_progress(index / pilot_count / 2)
        is_new_start = index < options.starts or not pilots
        pilots.append(search.run_start(index) if is_new_start else search.run_perturbation(pilots[0], index))
        pilots = sorted(pilots, key=lambda pilot: pilot.score)[:CHAIN_COUNT]

    traces = []
    for index, pilot in enumerate(pilots):
        report_progress((1 + index / len(pilots)) / 2)
        sampler.advance(pilot.state, options.iterations // 4)
        trace = sampler.record(pilot.state, options.iterations - options.iterations // 4)
        traces.append(trace._replace(masks=trace.masks[:: max(1, len(trace.masks) // _DRAWS_PER_CHAIN)]))
    scores = np.array([trace.bic - 2 * search.compute_log_prior(trace.masks) for trace in traces])
    traces = [traces[index] for index in scores.argsort() if scores[index] <= scores.min() + _MAX_SCORE_GAP]

    masks = np.concatenate([trace.masks for trace in traces])
    models = np.concatenate([trace.models for trace in traces])
    # The models are equivalent for a single-skill item, which is reported as CONJUNCTIVE.
    single_skill_fractions = (np.bitwise_count(masks) == 1).mean(0)
    models[:, single_skill_fractions > 0.5] = CONJUNCTIVE
    return QPosterior(
        average_aligned_draws(unpack_masks(masks, sampler.skill_count), search.is_exchangeable),
        [ITEM_MODEL_NAMES[np.bincount(item_draws).argmax()] for item_draws in models.T],
        float(np.mean([trace.deviance for trace in traces])),
        float(np.mean([trace.parameter_count for trace in traces])),
        float(np.mean([trace.bic for trace in traces])),
    )


class _Search:
    def __init__(self, responses: np.ndarray, prior: np.ndarray, options: EstimateQOptions) -> None:
        self.prior = prior
        self.is_exchangeable = np.isnan(prior).all(0)
        self.rng = np.random.default_rng([options.seed, prior.shape[1]])
        with np.errstate(divide="ignore"):
            log_odds = np.ascontiguousarray(np.log(prior) - np.log1p(-prior))
        min_item_counts = MIN_ITEMS_PER_SKILL * self.is_exchangeable.astype(np.int64)
        allows_model = np.array([options.model in ("auto", name) for name in ITEM_MODEL_NAMES])
        self.sampler = Sampler(self.rng, responses, EntryPrior(log_odds, min_item_counts, allows_model))
        self.initial_models = [ADDITIVE, CONJUNCTIVE] if options.model == "auto" else [allows_model.argmax()]
        self.correlations = starts.ItemCorrelations(responses)
        self.loadings = self.correlations.compute_loadings(prior.shape[1])

    def run_start(self, index: int) -> _Pilot:
        """`index` selects the combination of a rotation and an element of `initial_models`."""
        rotate_loadings = starts.rotate_to_anchors if index % 2 else starts.rotate_varimax
        entries = starts.threshold_loadings(rotate_loadings(self.rng, self.loadings))
        entries = entries[:, match_skills(entries, (self.prior > 0.5).astype(float) - (self.prior < 0.5))]
        entries = np.where(np.isnan(self.prior), entries, self.prior > 0.5)
        model = self.initial_models[index // 2 % len(self.initial_models)]
        return self._run_pilot(entries, np.full(len(entries), model))

    def run_perturbation(self, best_pilot: _Pilot, index: int) -> _Pilot:
        """Reseeds a skill with low explained variance, to separate merged skills or remove a duplicate."""
        skill_indices = starts.rank_skills(best_pilot.state, self.sampler.skill_count)
        skill_indices = skill_indices[self.is_exchangeable[skill_indices]][:3]
        if not len(skill_indices) or self.sampler.skill_count == 1:
            return self.run_start(index)
        entries = starts.reseed_skill(
            self.rng,
            unpack_masks(best_pilot.state.masks, self.sampler.skill_count),
            skill_indices[index % len(skill_indices)],
            self.correlations.compute_residuals(best_pilot.state),
        )
        return self._run_pilot(entries, best_pilot.state.models)

    def compute_log_prior(self, masks: np.ndarray) -> float:
        """The mean over `masks` [draw, item] of the stated entries' log prior, up to a constant."""
        log_odds = np.nan_to_num(self.sampler.prior.log_odds, posinf=0, neginf=0)
        return float((unpack_masks(masks, self.sampler.skill_count).mean(0) * log_odds).sum())

    def _run_pilot(self, entries: np.ndarray, models: np.ndarray) -> _Pilot:
        state = self.sampler.create_state(self._satisfy_constraints(entries), models)
        self.sampler.advance(state, PILOT_SWEEPS // 2)
        trace = self.sampler.record(state, PILOT_SWEEPS // 2)
        return _Pilot(trace.bic - 2 * self.compute_log_prior(trace.masks), state)

    def _satisfy_constraints(self, entries: np.ndarray) -> np.ndarray:
        """`entries` with fixed entries restored, and random 1s added to meet the row and column minima."""
        entries = (entries | (self.prior == 1)) & (self.prior != 0)
        priorities = (1 + self.rng.random(entries.shape) + entries) * (self.prior != 0)
        entries[np.arange(len(entries)), priorities.argmax(1)] = True
        for skill_index in np.flatnonzero(self.is_exchangeable):
            entries[priorities[:, skill_index].argsort()[-MIN_ITEMS_PER_SKILL:], skill_index] = True
        return entries
