"""Builds the generating model and its parameters from a Q-matrix and `SimulationOptions`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from skillsight.data import QMatrix
from skillsight.errors import InputError, format_list, require_choice
from skillsight.evaluation.planning.generating_model import (
    GeneratingModel,
    compute_item_coefficients,
    compute_slope,
)
from skillsight.model import ITEM_MODELS, Model, Parameters, build_model
from skillsight.model.attributes import STRATEGY
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.model.structural import OccasionSchedule, TransitionStructure
from skillsight.options import FitOptions
from skillsight.simulation.options import SimulationOptions

_DEFAULT_MEAN_GROWTH = 0.5
_ROUNDING_TOLERANCE = 1e-9
_POPULATION_OPTIONS = ("mastery", "correlation", "difficulty", "slope")
_ABILITY_GRID = np.linspace(-7, 7, 561)


def specify_model(q: QMatrix, options: SimulationOptions) -> GeneratingModel:
    occasions = options.occasion_names
    structure = _resolve_structure(q, options)
    fit_options = FitOptions.from_values(
        model=options.model or ("flexible" if options.partial_mastery else "dina"),
        partial_mastery=options.partial_mastery,
        structure=structure,
        hierarchy=options.hierarchy,
        strategies=options.strategies,
        engine="mcmc",
    )
    if fit_options.model == "auto":
        raise InputError(
            f"Option model: a simulation needs a named model. Choose from {', '.join(ITEM_MODELS)}."
        )
    if options.partial_mastery and (fit_options.model != "flexible" or q.strategies or q.testlets):
        raise InputError(
            "Option partial_mastery: it needs the model flexible, and no strategies or testlets."
        )
    has_random_effects = q.testlets or (options.anchor_sd and structure != TransitionStructure.name)
    if has_random_effects and isinstance(fit_options.model, str):
        logit_model = ITEM_MODELS[fit_options.model].logit_equivalent
        fit_options = fit_options.replace(model=logit_model or fit_options.model)
    repeated_steps = tuple(range(len(q.item_steps))) if options.anchor_sd else ()
    schedule = OccasionSchedule((0,) * len(q.skills))
    model = build_model(q, fit_options, ("",), occasions, repeated_steps, schedule)
    values = {
        "coefficients": _build_coefficients(model, options),
        **_build_structure_parameters(model, options),
        "testlet_sd": _broadcast_option("testlet_sd", options.testlet_sd, q.testlets),
        "anchor_sd": options.anchor_sd,
        "temperature": options.temperature,
    }
    arrays = {name: np.full(shape, values[name], float) for name, shape in model.parameter_shapes.items()}
    return GeneratingModel(model, Parameters(**arrays))


def _resolve_structure(q: QMatrix, options: SimulationOptions) -> str:
    """The structure that is sampled. Raises InputError for an option that would have no effect.

    Without `shares`, the saturated structure is sampled as its special case that the other options define.
    With `shares` or `profiles`, the structure supplies only the kept strategies.
    """
    occasions = options.occasion_names
    if options.occasions is not None and len(set(occasions)) < max(len(occasions), 2):
        raise InputError("Option occasions: give two or more different names, or leave it out.")
    has_explicit_profiles = options.shares is not None or options.profiles is not None
    defaults_to_transition = occasions and not (
        has_explicit_profiles or q.testlets or options.strategies == "kept"
    )
    default_structure = TransitionStructure.name if defaults_to_transition else "higher-order"
    structure = default_structure if options.structure in (None, "saturated") else options.structure
    is_transition = structure == TransitionStructure.name
    is_long_dina = bool(occasions) and not is_transition and not has_explicit_profiles
    supports_partial_mastery = options.structure in (None, default_structure) and not has_explicit_profiles
    applicability = {
        **dict.fromkeys(_POPULATION_OPTIONS, not has_explicit_profiles),
        "mastery": not has_explicit_profiles and options.difficulty is None,
        "correlation": not has_explicit_profiles and structure != "independent" and options.slope is None,
        "slope": not has_explicit_profiles and structure != "independent",
        "shares": options.structure in (None, "saturated") and options.profiles is None,
        "structure": options.profiles is None,
        "partial_mastery": supports_partial_mastery or not options.partial_mastery,
        "gain": is_transition,
        "loss": is_transition,
        "occasion_means": is_long_dina,
        "occasion_correlation": is_long_dina,
        "temperature": options.partial_mastery and not occasions,
        "degree_sd": options.partial_mastery and is_transition,
        "testlet_sd": bool(q.testlets),
        "anchor_sd": is_long_dina or (options.partial_mastery and is_transition),
    }
    for name, is_applicable in applicability.items():
        if name in options.model_fields_set and getattr(options, name) is not None and not is_applicable:
            raise InputError(
                f"Option {name}: it has no effect with this Q-matrix and the other options. Leave it out, or "
                "see help(skillsight.simulate)."
            )
    return structure


def _build_coefficients(model: Model, options: SimulationOptions) -> np.ndarray:
    q = model.q
    guess, slip = (
        dict(zip(q.items, _broadcast_option(name, getattr(options, name), q.items), strict=True))
        for name in ("guess", "slip")
    )
    for name in options.item_parameters:
        require_choice("item", name, [step.name for step in q.item_steps])
    coefficients = []
    for item_model in model.item_models:
        step = item_model.step
        design = item_model.design
        if guess[step.item] + slip[step.item] > 1:
            raise InputError(f"Options guess and slip: they add up to more than 1 for item {step.item}.")
        guess_and_slip = np.clip([guess[step.item], slip[step.item]], MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        values = compute_item_coefficients(item_model, *guess_and_slip)
        names = item_model.list_term_names(model.attributes)
        for name, value in options.item_parameters.get(step.name, {}).items():
            require_choice(f"item {step.name} parameter", name, names)
            values[names.index(name)] = design.terms[names.index(name)].from_native(np.array(value))
        probabilities = design.link.compute_probabilities(design.matrix, values)
        if (abs(probabilities - 0.5) > 0.5 + _ROUNDING_TOLERANCE).any():
            raise InputError(
                f"Option item_parameters: item {step.name} has success probabilities from "
                f"{probabilities.min():.3g} to {probabilities.max():.3g}. They must lie between 0 and 1."
            )
        coefficients.append(values)
    return np.concatenate(coefficients)


def _build_structure_parameters(model: Model, options: SimulationOptions) -> dict[str, Any]:
    """The values of every field of `Parameters` that the structure may have, up to broadcasting."""
    attributes = model.attributes
    is_strategy = attributes.skill == STRATEGY

    def expand_to_attributes(name: str, value: Any) -> np.ndarray:
        return _broadcast_option(name, value, model.q.skills)[np.where(is_strategy, 0, attributes.skill)]

    slope = compute_slope(options.correlation) if options.slope is None else options.slope
    slopes = expand_to_attributes("slope", slope) * model.structure.has_slope
    if options.difficulty is None:
        mastery = expand_to_attributes("mastery", options.mastery)
        difficulties = np.array(list(map(_solve_difficulty, mastery, slopes, strict=True)))
    else:
        difficulties = expand_to_attributes("difficulty", options.difficulty)
    # A kept strategy is a chain of attributes. These odds make all strategies equally frequent.
    difficulties[is_strategy] = -np.log(np.arange(is_strategy.sum(), 0, -1))
    values: dict[str, Any] = {"difficulty": difficulties, "slope": slopes}
    if isinstance(model.structure, TransitionStructure):
        transition_attributes, _ = model.structure.transitions
        for name in ("gain", "loss"):
            rates = expand_to_attributes(name, getattr(options, name))
            values[f"{name}_logit"] = logit(rates.clip(1e-300, 1 - 1e-16))[transition_attributes]
        return values | {"transition_slope": 0, "degree_sd": options.degree_sd}
    occasion_indices = np.arange(len(model.structure.occasions))
    means = (
        _DEFAULT_MEAN_GROWTH * occasion_indices if options.occasion_means is None else options.occasion_means
    )
    return values | {
        "occasion_mean": _broadcast_option("occasion_means", list(means), model.structure.occasions),
        "occasion_covariance": options.occasion_correlation
        ** abs(occasion_indices[:, None] - occasion_indices),
    }


def _solve_difficulty(mastery: float, slope: float) -> float:
    """The difficulty at which P(mastery), with θ ~ N(0, 1) integrated out, equals `mastery`."""
    weights = np.exp(-(_ABILITY_GRID**2) / 2)
    weights /= weights.sum()
    search_bound = abs(logit(mastery)) + abs(slope) * _ABILITY_GRID[-1] + 1
    return brentq(
        lambda difficulty: weights @ expit(slope * _ABILITY_GRID - difficulty) - mastery,
        -search_bound,
        search_bound,
    )


def _broadcast_option(
    option_name: str, value: float | list[float] | dict[str, float], names: Sequence[str]
) -> np.ndarray:
    """[name] from a scalar, a list by index, or a mapping by name."""
    if isinstance(value, dict):
        if mismatched_names := [name for name in (*names, *value) if (name in names) != (name in value)]:
            raise InputError(
                f"Option {option_name}: give one value for each of {format_list(names)}. These are missing "
                f"or unknown: {format_list(mismatched_names)}."
            )
        value = [value[name] for name in names]
    if isinstance(value, list) and len(value) != len(names):
        raise InputError(
            f"Option {option_name}: {len(value)} values for {len(names)} names, {format_list(names)}."
        )
    return np.full(len(names), value, float)
