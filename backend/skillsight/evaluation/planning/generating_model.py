"""The data-generating model of a simulation, built from a Q-matrix and population settings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from skillsight.data import QMatrix
from skillsight.errors import format_list
from skillsight.evaluation.settings import PopulationSettings
from skillsight.fitting.labels import format_option
from skillsight.model import ITEM_MODELS, ItemModel, Link, Model, Parameters, build_model
from skillsight.model.attributes import enumerate_bit_patterns
from skillsight.options import FitOptions

TESTLET_SD = 0.7
# A logit is approximately this multiple of a probit.
PROBIT_SCALE = 1.7


class GeneratingModel(NamedTuple):
    model: Model
    point: Parameters


def resolve_type_name(q: QMatrix, type_name: str) -> str:
    """With testlets, whose effects require the logit link, the logit equivalent of `type_name` if any."""
    if q.testlets and type_name in ITEM_MODELS:
        return ITEM_MODELS[type_name].logit_equivalent or type_name
    return type_name


def describe_assumptions(q: QMatrix, type_names: Sequence[str], population: PopulationSettings) -> str:
    """The generating models of a simulation, in one sentence for the user."""
    titles = format_list(ITEM_MODELS[resolve_type_name(q, name)].title for name in type_names)
    qualifier = " once they have its prerequisites" if population.hierarchy else ""
    assumptions = [
        f"answers follow {titles}",
        f"a student with none of a question’s skills gets it right {population.guess * 100:g}% of the time",
        f"one with all of them gets it wrong {population.slip * 100:g}% of the time",
        f"about {population.mastery * 100:g}% of students have each skill{qualifier}",
        f"skills correlate at about {population.correlation:g}",
    ]
    if population.hierarchy:
        assumptions.append(format_option("prerequisites", population.hierarchy))
    return f"These figures assume that {'; '.join(assumptions)}."


def compute_slope(correlation: float) -> float:
    """The slope on θ at which two attributes have about this tetrachoric `correlation`."""
    return PROBIT_SCALE * np.sqrt(correlation) / np.sqrt(1 - correlation)


def build_generating_model(q: QMatrix, type_name: str, population: PopulationSettings) -> GeneratingModel:
    """A higher-order model that approximates `population.correlation` and `population.mastery`."""
    residual_sd = np.sqrt(1 - population.correlation)
    slope = compute_slope(population.correlation)
    difficulty = -PROBIT_SCALE * ndtri(population.mastery) / residual_sd
    return build_higher_order_model(q, type_name, population, slope, difficulty)


def build_higher_order_model(
    q: QMatrix, type_name: str, population: PopulationSettings, slope: float, difficulty: float
) -> GeneratingModel:
    """Every attribute has the same `slope` and `difficulty`."""
    options = FitOptions(
        model=resolve_type_name(q, type_name),
        structure="higher-order",
        engine="em",
        hierarchy=population.hierarchy,
    )
    model = build_model(q, options)
    coefficients = [
        compute_item_coefficients(item_model, population.guess, population.slip)
        for item_model in model.item_models
    ]
    shape = (1, len(model.attributes))
    point = Parameters(
        np.concatenate(coefficients),
        difficulty=np.full(shape, difficulty, float),
        slope=np.full(shape, slope, float),
        testlet_sd=np.full(len(q.testlets), TESTLET_SD),
    )
    return GeneratingModel(model, point)


def compute_item_coefficients(item_model: ItemModel, guess: float, slip: float) -> np.ndarray:
    """The predictor is linear in the count of mastered attributes, or convex if the design is square."""
    design = item_model.design
    if design.link is Link.MAXIMUM:
        return np.array([guess if term.kind == "guess" else 1 - slip for term in design.terms])
    is_valid = design.latent_group_by_pattern >= 0
    latent_groups = design.latent_group_by_pattern[is_valid]
    mastered_counts = enumerate_bit_patterns(len(item_model.attributes))[is_valid].sum(1)
    mean_counts = np.bincount(latent_groups, mastered_counts) / np.bincount(latent_groups)
    fractions = (mean_counts - mean_counts[0]) / (mean_counts[design.full_mastery_group] - mean_counts[0])
    exponent = 1.5 if len(design.matrix) == len(design.terms) else 1
    lower, upper = design.link.apply(np.array([guess, 1 - slip]))
    return design.fit_coefficients(lower + (upper - lower) * fractions**exponent)
