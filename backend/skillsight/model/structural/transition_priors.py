"""The hierarchical priors of the transition structure. `benchmarks/term.py` validates them.

Every predictor is an offset plus a sum of effects, and `build_predictors` lists them. The parameters are:

    difficulty, gain_logit, loss_logit, transition_slope  the predictors of those names, flattened
    slope                                                 exp(log_slope), in every group

The offset of a gain or loss is the log of the elapsed time, relative to the median time between occasions.
With degrees, the items are flexible, and have these priors in place of those of the option `priors`:

    degree_sd[0], degree_sd[1], anchor_sd = MAX_EFFECT_SD·logistic(effect_sd_logit)
    logit P(correct | c of m attributes)  = location + exp(log_effect)·(f − ½)
    f = logistic(logit(c / m) + compensation), which is 0 for c = 0 and 1 for c = m

An item is conjunctive as its compensation approaches −∞, additive at 0 and disjunctive as it approaches ∞.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.model.structural.transition import TransitionStructure

DEGREES_OF_FREEDOM = 4
MAX_EFFECT_SD = 1.5
MIN_ESTIMATED_SD = 0.2


class Effect(NamedTuple):
    """`size` independent values from normal(`mean` + the scalar effect `parent`, standard deviation `sd`).

    is_heavy_tailed  the distribution is instead Student's t with DEGREES_OF_FREEDOM and the scale `sd`
    log_sd           the scalar effect x for which the standard deviation is instead MIN_ESTIMATED_SD + exp(x)
    """

    name: str
    size: int
    mean: float = 0
    sd: float = 1
    parent: Effect | None = None
    is_heavy_tailed: bool = False
    log_sd: Effect | None = None


class Predictor(NamedTuple):
    """`offset` [value] plus, for each of `terms`, the effect's values at its indices [value]."""

    offset: np.ndarray
    terms: list[tuple[Effect, np.ndarray]]


def build_predictors(structure: TransitionStructure) -> dict[str, Predictor]:
    attribute_count = len(structure.space.attributes)
    group_count = len(structure.groups)
    group, attribute = np.indices((group_count, attribute_count)).reshape(2, -1)
    difficulty_mean = Effect("difficulty_mean", 1, 0, 0.8)
    difficulty_terms = [(Effect("skill_difficulty", attribute_count, 0, 0.8, difficulty_mean), attribute)]
    if group_count > 1:
        difficulty_terms += [
            (Effect("group_difficulty", group_count, 0, 0.5, is_heavy_tailed=True), group),
            (
                Effect("group_skill_difficulty", len(group), 0, 0.4, is_heavy_tailed=True),
                np.arange(len(group)),
            ),
        ]
    log_slope_mean = Effect("log_slope_mean", 1, math.log(1.4), 0.4)
    predictors = {
        "difficulty": Predictor(np.zeros(len(group)), difficulty_terms),
        "log_slope": _to_predictor(Effect("log_slope", attribute_count, 0, 0.3, log_slope_mean)),
        "gain_logit": _build_rate_predictor(structure, Effect("gain_mean", 1, -1.5, 1.25)),
        "loss_logit": _build_rate_predictor(structure, Effect("loss_mean", 1, -3, 1)),
        "gain_slope": _to_predictor(Effect("gain_slope", 1, 0.7, 0.5)),
        "loss_slope": _to_predictor(Effect("loss_slope", 1, -0.4, 0.5)),
    }
    return predictors | (_build_item_predictors(structure) if structure.has_degrees else {})


def list_effects(predictors: dict[str, Predictor]) -> list[Effect]:
    """The distinct effects, each after those on which its prior depends."""
    effects = [effect for predictor in predictors.values() for effect, _ in predictor.terms]
    hyperparameters = [
        hyperparameter
        for effect in effects
        for hyperparameter in (effect.parent, effect.log_sd)
        if hyperparameter
    ]
    return list(dict.fromkeys(hyperparameters + effects))


def list_reported_effects(predictors: dict[str, Predictor]) -> list[Effect]:
    """The scalar effects whose draws every engine returns as traces."""
    return [effect for effect in list_effects(predictors) if effect.name.endswith("_mean")]


def _build_rate_predictor(structure: TransitionStructure, mean: Effect) -> Predictor:
    """[group · transition]. Heavy tails allow an outlying rate for one skill and occasion."""
    rate_name = mean.name.removesuffix("_mean")
    group_count = len(structure.groups)
    attribute, occasion = (np.tile(array, group_count) for array in structure.transitions)
    group, transition = np.indices((group_count, len(structure.transitions[0]))).reshape(2, -1)
    factors = {"transition": (transition, 0.5)}
    if len(structure.occasions) > 2:
        factors |= {"skill": (attribute, 0.3), "occasion": (occasion, 0.3)}
    if group_count > 1:
        factors |= {"group": (group, 0.5), "group_transition": (np.arange(len(group)), 0.4)}
    terms = [(mean, np.zeros(len(group), int))]
    for factor_name, (levels, sd) in factors.items():
        distinct_levels, level_index = np.unique(levels, return_inverse=True)
        terms.append(
            (Effect(f"{rate_name}_by_{factor_name}", len(distinct_levels), 0, sd, None, True), level_index)
        )
    return Predictor(structure.log_intervals[occasion], terms)


def _build_item_predictors(structure: TransitionStructure) -> dict[str, Predictor]:
    """Only the item steps with several attributes have a compensation."""
    item_models = structure.space.item_models
    multi_attribute_count = sum(len(item_model.attributes) > 1 for item_model in item_models)
    location_mean = Effect("location_mean", 1, 0, 0.5)
    log_location_sd = Effect("log_location_sd", 1, math.log(0.3), 1)
    log_effect_mean = Effect("log_effect_mean", 1, math.log(2.95), 0.3)
    compensation_mean = Effect("compensation_mean", 1, -1, 1.5)
    return {
        "effect_sd_logit": _to_predictor(Effect("effect_sd_logit", 3, -1.2, 0.8)),
        "location": _to_predictor(
            Effect("location", len(item_models), parent=location_mean, log_sd=log_location_sd)
        ),
        "log_effect": _to_predictor(Effect("log_effect", len(item_models), 0, 0.25, log_effect_mean)),
        "compensation": _to_predictor(Effect("compensation", multi_attribute_count, 0, 1, compensation_mean)),
    }


def _to_predictor(effect: Effect) -> Predictor:
    """The predictor that equals `effect`."""
    return Predictor(np.zeros(effect.size), [(effect, np.arange(effect.size))])
