"""Options and initial values for the further fits that an analysis derives from a result."""

from typing import Any

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation import em
from skillsight.estimation.estimate import Estimate
from skillsight.estimation.partial_mastery_option import find_partial_mastery_conflict
from skillsight.evaluation.item_model_types import find_saturated_type
from skillsight.evaluation.point_estimate import PointEstimateContext
from skillsight.model import ITEM_MODELS, ItemModel, Model, Parameters, build_model
from skillsight.model.prior_settings import parse_prior_settings
from skillsight.model.structural import HigherOrderStructure, TransitionStructure
from skillsight.options import FitOptions
from skillsight.progress import ignore_progress
from skillsight.results.result import Result

_ENGINE_OPTION_DEFAULTS = dict.fromkeys(["chains", "iterations", "warmup", "starts"])
_VALUE_OPTIONS = ("fixed", "initial_values")
_MAX_STUDENTS = 20_000


def get_compatible_overrides(result: Result, **overrides: Any) -> dict[str, Any]:
    """The `overrides` that change the fit's options, plus resets of the options that they invalidate."""
    options = result.options.model_dump()
    overrides = {
        name: value for name, value in overrides.items() if name not in options or value != options[name]
    }
    original_priors = parse_prior_settings(options["priors"])
    priors = original_priors
    if "engine" in overrides and "em" in (overrides["engine"], options["engine"]):
        priors = {}
        overrides = _ENGINE_OPTION_DEFAULTS | overrides
    if "model" in overrides:
        priors = {name: prior for name, prior in priors.items() if name == "preset"}
        # The values name the parameters of the fit's own item models.
        overrides = {name: None for name in _VALUE_OPTIONS if options[name]} | overrides
    if overrides.get("covariates", True) is None:
        priors = {name: prior for name, prior in priors.items() if name != "covariate"}
    if "structure" in overrides:
        priors = {name: prior for name, prior in priors.items() if name not in result.model.priors.by_name}
    if priors != original_priors:
        overrides = {"priors": priors or None} | overrides
    keeps_partial_mastery = result.options.partial_mastery and "partial_mastery" not in overrides
    if keeps_partial_mastery and find_partial_mastery_conflict(
        result.data, result.options.replace(**overrides)
    ):
        overrides["partial_mastery"] = False
    return overrides


def get_refit_options(result: Result, **overrides: Any) -> dict[str, Any]:
    """The options for one of many concurrent fits: one thread, and the native sampler in place of JAGS."""
    if result.options.engine == "jags":
        overrides = {"engine": "mcmc"} | overrides
    return result.options.model_dump() | get_compatible_overrides(result, **overrides) | {"threads": 1}


def get_maximum_likelihood_options(result: Result, **overrides: Any) -> FitOptions:
    """The options for EM without priors or fixed values, which a Wald test assumes."""
    if result.model.structure.name == TransitionStructure.name:
        # The refit is of `to_cross_sectional`, whose structure is higher-order.
        overrides["structure"] = HigherOrderStructure.name
    options = get_refit_options(result, engine="em", **overrides)
    return FitOptions.from_values(
        **options | _ENGINE_OPTION_DEFAULTS | dict.fromkeys(["priors", *_VALUE_OPTIONS])
    )


def refit_from_estimate(
    context: PointEstimateContext, options: FitOptions, groups: tuple[str, ...], encoded: EncodedResponses
) -> PointEstimateContext:
    """Runs EM on another model or other rows. Starting from `context.point` prevents label switching."""
    model = build_model(context.model.q, options, groups)
    estimate = run_em(model, _build_initial_parameters(context, model), encoded, options)
    return PointEstimateContext(model, estimate.point, encoded)


def refit_saturated(result: Result, context: PointEstimateContext) -> tuple[PointEstimateContext, list[str]]:
    """Refits with the saturated model for each item that has from 2 to that model's `max_skills`."""
    saturated_type = find_saturated_type(result.model)
    max_skills = ITEM_MODELS[saturated_type].max_skills
    context, notes = context.subsample(_MAX_STUDENTS)
    type_by_item = {}
    for item, step_indices in group_steps_by_item(context.model).items():
        item_models = [context.model.item_models[step_index] for step_index in step_indices]
        attribute_count = max(len(item_model.attributes) for item_model in item_models)
        type_by_item[item] = (
            saturated_type if 1 < attribute_count <= max_skills else item_models[-1].type_name
        )
    options = get_maximum_likelihood_options(result, model=type_by_item)
    return refit_from_estimate(context, options, context.model.groups, context.encoded), notes


def run_em(model: Model, start: Parameters, encoded: EncodedResponses, options: FitOptions) -> Estimate:
    return em.estimate_parameters(model, encoded, options, ignore_progress, start=start)


def group_steps_by_item(model: Model) -> dict[str, list[int]]:
    """The indices of each item's steps, by item name."""
    steps_by_item: dict[str, list[int]] = {}
    for step_index, item_model in enumerate(model.item_models):
        steps_by_item.setdefault(item_model.step.item, []).append(step_index)
    return steps_by_item


def map_latent_groups(source: ItemModel, target: ItemModel) -> np.ndarray:
    """[latent_group of `source`] the latent group in `target` of its first pattern."""
    latent_groups, first_patterns = np.unique(source.design.latent_group_by_pattern, return_index=True)
    return target.design.latent_group_by_pattern[first_patterns[latent_groups >= 0]]


def _build_initial_parameters(context: PointEstimateContext, model: Model) -> Parameters:
    """The parameters of `model` that best reproduce `context.point`."""
    original_model, point, *_ = context
    probabilities = original_model.compute_success_probabilities(point.coefficients).clip(0.01, 0.99)
    coefficients = []
    for step_index, item_model in enumerate(model.item_models):
        original_item = original_model.item_models[step_index]
        if item_model.type_name == original_item.type_name:
            coefficients.append(point.coefficients[original_model.coefficient_slices[step_index]])
        else:
            step_probabilities = probabilities[original_model.latent_group_slices[step_index]]
            targets = step_probabilities[map_latent_groups(item_model, original_item)]
            coefficients.append(item_model.design.fit_coefficients(item_model.design.link.apply(targets)))
    # A model with a single group starts from the mixture of the original groups.
    has_same_groups = model.groups == original_model.groups
    weights = np.eye(len(model.groups)) if has_same_groups else context.compute_group_proportions()[None]
    initial_parameters = original_model.structure.mix_groups(point, weights, model.space)
    return initial_parameters._replace(coefficients=np.concatenate(coefficients))
