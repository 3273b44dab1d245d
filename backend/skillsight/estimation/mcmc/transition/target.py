"""The priors of `transition_priors.py` as arrays for compiled code.

A position has every prior effect's values, padded to whole vectors, and then the students' effects
[block, effect, lane]. The predictors are the entries of a table, followed by the items' predictors.
"""

from typing import NamedTuple

import numpy as np

from skillsight.inference.transition.layout import get_structure
from skillsight.inference.transition.table import TableIndex
from skillsight.model import Model
from skillsight.model.structural.transition_priors import (
    Effect,
    build_predictors,
    list_effects,
    list_reported_effects,
)
from skillsight.numerics.simd_float32 import copy_aligned, pad_to_lanes

# `parent` and `log_sd` are coordinates, or -1.
_EFFECT = np.dtype(
    [
        ("start", np.int64),
        ("size", np.int64),
        ("parent", np.int64),
        ("log_sd", np.int64),
        ("mean", np.float32),
        ("sd", np.float32),
        ("is_heavy_tailed", bool),
    ],
    align=True,
)
_TERM = np.dtype([("predictor", np.uint32), ("coordinate", np.uint32), ("sign", np.float32)])
_ITEM_PREDICTORS = ("location", "log_effect", "compensation")


class Prior(NamedTuple):
    """
    effects            [prior effect] of `_EFFECT`
    terms              [term] of `_TERM`, whose sum with `predictor_offsets` gives the predictors
    predictor_offsets  float32 [predictor]. A chain with its own item updates writes the items' logits here
    size               the padded number of coordinates
    has_items          the items' parameters are part of the position
    """

    effects: np.ndarray
    terms: np.ndarray
    predictor_offsets: np.ndarray
    size: int
    has_items: bool


def build_prior(model: Model, index: TableIndex) -> tuple[Prior, dict[str, int]]:
    """The prior, and the coordinate of each hyperparameter by its name."""
    structure = get_structure(model)
    predictors = build_predictors(structure)
    effects = list_effects(predictors)
    effect_offsets: dict[Effect | None, int] = {None: -1}
    coordinate_count = 0
    for effect in effects:
        effect_offsets[effect] = coordinate_count
        coordinate_count += effect.size
    offsets = index.offsets
    destinations = {
        "difficulty": index.initial.ravel(),
        "gain_logit": index.gain.ravel(),
        "loss_logit": index.loss.ravel(),
        "log_slope": np.arange(offsets.slope, offsets.transition_slope),
        "gain_slope": np.array([offsets.transition_slope]),
        "loss_slope": np.array([offsets.transition_slope + 1]),
        "effect_sd_logit": offsets.effect_sd + np.arange(3),
    }
    predictor_count = offsets.size
    for name in _ITEM_PREDICTORS if structure.has_degrees else ():
        destinations[name] = predictor_count + np.arange(len(predictors[name].offset))
        predictor_count += len(destinations[name])
    predictor_offsets = np.zeros(pad_to_lanes(predictor_count))
    terms = []
    for name, predictor in predictors.items():
        sign = -1 if name == "difficulty" else 1
        predictor_offsets[destinations[name]] = sign * predictor.offset
        for effect, levels in predictor.terms:
            pairs = zip(destinations[name], effect_offsets[effect] + levels, strict=True)
            terms += [(*pair, sign) for pair in pairs]
    records = [
        (
            effect_offsets[effect],
            effect.size,
            effect_offsets[effect.parent],
            effect_offsets[effect.log_sd],
            effect.mean,
            effect.sd,
            effect.is_heavy_tailed,
        )
        for effect in effects
    ]
    prior = Prior(
        effects=np.array(records, _EFFECT),
        terms=np.array(terms, _TERM),
        predictor_offsets=copy_aligned(predictor_offsets),
        size=pad_to_lanes(coordinate_count),
        has_items=structure.has_degrees,
    )
    return prior, {effect.name: effect_offsets[effect] for effect in list_reported_effects(predictors)}


def sample_initial_coordinates(prior: Prior, rng: np.random.Generator) -> np.ndarray:
    """[coordinate], dispersed by half of each prior's standard deviation."""
    coordinates = np.zeros(prior.size)
    for start, size, parent, _, mean, sd, _ in prior.effects.tolist():
        center = mean + (coordinates[parent] if parent >= 0 else 0)
        coordinates[start : start + size] = rng.normal(center, sd / 2, size)
    return coordinates
