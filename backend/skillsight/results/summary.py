"""The JSON summary of a fitted model. It contains no data of an individual student."""

import math
from importlib.metadata import version
from typing import Any

import numpy as np

from skillsight import inference
from skillsight.estimation.bounds import MAX_SLOPE
from skillsight.model import Model, Parameters
from skillsight.model.structural import TransitionStructure
from skillsight.results import item_parameters, notices, population
from skillsight.results.covariate_effects import build_covariate_records
from skillsight.results.fitted_model import FittedModel
from skillsight.results.mastery_rates import compute_mastery_rate_errors
from skillsight.results.transitions import summarize_transitions

_SLOPE_BOUND_TOLERANCE = 0.005


def summarize_fit(fit: FittedModel) -> dict[str, Any]:
    model = fit.model
    estimate = fit.estimate
    if estimate.draws is None:
        item_summaries = item_parameters.summarize_covariance(model, estimate.point, fit.covariance)
    else:
        item_summaries = item_parameters.summarize_draws(model, estimate.draws.pool_chains())
    group_records: list[dict[str, Any]] = [{"group": name} for name in model.groups if fit.options.group]
    profile_records = []
    indistinguishable_records = []
    if model.has_enumerable_profiles:
        proportions_by_group = _compute_profile_proportions(fit)
        weight = fit.encoded.weight
        proportions = np.bincount(fit.encoded.group, weight) @ proportions_by_group / weight.sum()
        profile_records = population.build_profile_records(model, proportions)
        indistinguishable_records = population.build_indistinguishable_records(model, proportions)
        for group, record in enumerate(group_records):
            record["profiles"] = population.build_profile_records(model, proportions_by_group[group])
    is_maximum_likelihood = estimate.draws is None and not fit.options.priors
    structure_records = _build_structure_records(fit)
    transition_records = summarize_transitions(fit)
    for record, transitions in zip(group_records, transition_records.by_group, strict=False):
        record["transitions"] = transitions
    return {
        "model": model.item_model_name,
        "partial_mastery": bool(fit.options.partial_mastery),
        "structure": model.structure.name,
        "engine": fit.options.engine,
        "reason": fit.reason,
        "version": version("skillsight"),
        "seed": fit.options.seed,
        "fit": _compute_fit_statistics(fit),
        "items": item_parameters.build_item_records(model, item_summaries),
        "share_errors": compute_mastery_rate_errors(fit),
        "profiles": profile_records,
        "indistinguishable": indistinguishable_records,
        "structure_parameters": structure_records,
        "covariates": build_covariate_records(fit),
        "priors": [] if is_maximum_likelihood else _build_prior_records(model),
        "groups": group_records,
        "testlets": item_parameters.build_testlet_records(model, item_summaries),
        "occasions": model.structure.summarize_occasions(estimate.point),
        "transitions": transition_records.overall,
        "gain_differences": transition_records.gain_differences,
        "anchors": _build_anchor_records(model, fit.thinned_draws),
        "notices": [
            *estimate.notices,
            *notices.describe_uninformative_items(fit.data),
            *notices.describe_unused_skills(fit.data),
            *notices.describe_unlinked_occasions(model, fit.data),
            *notices.describe_merged_profiles(model),
            *notices.describe_nonmonotone_items(model, estimate.point),
            *(notices.describe_small_sample(model, len(fit.data)) if is_maximum_likelihood else ()),
            *notices.describe_bounded_slopes(structure_records),
        ],
    }


def _compute_profile_proportions(fit: FittedModel) -> np.ndarray:
    """[group, profile]. They are linear in saturated parameters, and otherwise averaged over draws."""
    structure = fit.model.structure
    if structure.is_saturated:
        return structure.compute_profile_proportions(fit.estimate.point)
    return population.compute_mean_profile_proportions(fit.model, fit.thinned_draws, fit.encoded)


def _build_structure_records(fit: FittedModel) -> list[dict[str, Any]]:
    max_slope = MAX_SLOPE if fit.options.engine == "em" else math.inf
    return [
        record | {"slope_at_bound": record["slope"] >= max_slope - _SLOPE_BOUND_TOLERANCE}
        for record in fit.model.structure.summarize(fit.estimate.point)
    ]


def _compute_fit_statistics(fit: FittedModel) -> dict[str, Any]:
    estimate = fit.estimate
    deviance = estimate.deviance
    parameter_count = fit.model.count_parameters()
    student_count = int(fit.encoded.student.max()) + 1
    statistics = {
        "deviance": deviance,
        "parameters": parameter_count,
        "fixed_parameters": int(fit.model.is_fixed.sum()),
        "identified_parameters": fit.model.count_parameters(identified=True),
        "aic": None if deviance is None else deviance + 2 * parameter_count,
        "bic": None if deviance is None else deviance + math.log(student_count) * parameter_count,
        "students": student_count,
        "converged": estimate.converged,
        "seconds": fit.seconds,
        **estimate.statistics,
    }
    if fit.model.has_partial_mastery:
        statistics["temperature"] = float(estimate.point.temperature[0])
    if estimate.draws is not None:
        statistics |= inference.compute_discrepancy_statistics(
            fit.model, fit.encoded, estimate.draws, estimate.traces, fit.options
        )
    if isinstance(fit.model.structure, TransitionStructure):
        # These criteria count each rate as a free parameter, although the rates' common prior shrinks them.
        statistics |= dict.fromkeys(["aic", "bic", "tutorial_aic"])
    return statistics


def _build_prior_records(model: Model) -> list[dict[str, Any]]:
    """A record's "items" is None where its prior applies to every item that has the parameter."""
    items_by_kind: dict[str, dict[str, list[str]]] = {}
    coefficient_items = (
        item_model.step.item for item_model in model.item_models for _ in item_model.design.terms
    )
    for item, term, prior in zip(coefficient_items, model.terms, model.priors.coefficients, strict=True):
        if prior.family != "fixed":
            items_by_kind.setdefault(term.kind, {}).setdefault(str(prior), []).append(item)
    item_records = [
        {
            "parameter": kind,
            "prior": prior,
            "items": list(dict.fromkeys(items)) if len(items_by_prior) > 1 else None,
        }
        for kind, items_by_prior in items_by_kind.items()
        for prior, items in items_by_prior.items()
    ]
    return item_records + [
        {"parameter": name, "prior": str(prior), "items": None}
        for name, prior in model.priors.by_name.items()
    ]


def _build_anchor_records(model: Model, draws: Parameters) -> list[dict[str, Any]]:
    return [
        {
            "item": model.item_models[step_index].step.name,
            "variance": float(np.mean(draws.anchor_sd[:, anchor] ** 2)),
        }
        for anchor, step_index in enumerate(model.anchors)
    ]
