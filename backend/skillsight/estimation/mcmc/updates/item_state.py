"""A model's item steps and their priors as flat arrays for compiled code, and one chain's values of them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from skillsight.estimation.chains.initial_values import sample_initial_coefficients
from skillsight.estimation.mcmc.updates.update_directions import (
    CHANGE,
    CONSTRAINT,
    UpdateDirection,
    build_update_directions,
)
from skillsight.model import Model
from skillsight.model.measurement import ItemDesign
from skillsight.model.priors import Prior, is_guess_truncated
from skillsight.model.quadrature import EFFECT_QUADRATURE

MAX_HYPERPARAMETERS = 3


class PriorFamily(IntEnum):
    """The prior of a coefficient x."""

    UNIFORM = 0
    NORMAL = 1
    BETA = 2
    # Beta on 1 − x.
    BETA_OF_COMPLEMENT = 3
    # Beta on eˣ.
    BETA_OF_EXP = 4
    # On the increments of a count-based item.
    DIRICHLET = 5
    FIXED = 6


class Hyperprior(IntEnum):
    """The values of `Prior.hyperprior`."""

    NONE = 0
    HYPERPRIORS = 1
    POOLED = 2


_FAMILIES = {
    "uniform": PriorFamily.UNIFORM,
    "normal": PriorFamily.NORMAL,
    "beta": PriorFamily.BETA,
    "dirichlet": PriorFamily.DIRICHLET,
    "fixed": PriorFamily.FIXED,
}
# The terms whose coefficient is a transformation of the native parameter that has the beta prior.
_TRANSFORMED_BETA_FAMILIES = {
    "slip": PriorFamily.BETA_OF_COMPLEMENT,
    "pi_star": PriorFamily.BETA_OF_EXP,
    "r_star": PriorFamily.BETA_OF_EXP,
}
_HYPERPRIORS = {"": Hyperprior.NONE, "hyperpriors": Hyperprior.HYPERPRIORS, "pooled": Hyperprior.POOLED}

_ITEM_STEP = np.dtype(
    [
        ("link", np.int64),
        ("first_latent_group", np.int64),
        ("latent_group_count", np.int64),
        ("first_coefficient", np.int64),
        ("term_count", np.int64),
        ("design_offset", np.int64),
        ("first_direction", np.int64),
        ("direction_count", np.int64),
        ("is_count_based", bool),
        ("is_guess_truncated", bool),
    ],
    align=True,
)
# `a` and `b` are as in `Prior`. `is_positive` is true for a normal that is truncated at 0.
_PRIOR = np.dtype(
    [("family", np.int64), ("hyperprior", np.int64), ("a", float), ("b", float), ("is_positive", bool)],
    align=True,
)
# See `directional_target`.
_BINOMIAL_TERM = np.dtype([(name, float) for name in ("base", "rate", "successes", "failures", "floor")])
# See `hyperpriors`.
_SUFFICIENT_STATISTICS = np.dtype(
    [(name, float) for name in ("item_count", "total", "square_total", "log_first", "log_all", "log_last")]
)
# See `joint_hyperprior_move`.
_DIRICHLET_COMPONENT = np.dtype([(name, float) for name in ("proportion", "current_shape", "proposed_shape")])


class ItemLayout(NamedTuple):
    """The constants of all item steps. Steps with the same design refer to the same directions.

    steps               [item_step] of `_ITEM_STEP`
    design_matrices     the distinct design matrices, flattened and concatenated
    change_offsets      [direction + 1]
    changes             those of all `UpdateDirection`s, concatenated
    constraint_offsets  [direction + 1]
    constraints         those of all `UpdateDirection`s, concatenated
    prior_index         [coefficient]
    priors              [prior] of `_PRIOR`
    """

    steps: np.ndarray
    design_matrices: np.ndarray
    change_offsets: np.ndarray
    changes: np.ndarray
    constraint_offsets: np.ndarray
    constraints: np.ndarray
    prior_index: np.ndarray
    priors: np.ndarray
    is_monotone: bool


class ItemState(NamedTuple):
    """
    coefficients      [coefficient]
    hyperparameters   [prior, 3] the values of `Prior.hyperparameters`
    prior_parameters  [prior, 3] the beta's two shapes, the normal's mean and precision, or the Dirichlet's
                      three weights
    values            workspace [value] for one item step; see `update_directions`
    binomial_terms    workspace for a `DirectionalTarget`
    """

    coefficients: np.ndarray
    hyperparameters: np.ndarray
    prior_parameters: np.ndarray
    values: np.ndarray
    binomial_terms: np.ndarray


class HyperpriorWorkspace(NamedTuple):
    """
    statistics             [increment count] of `_SUFFICIENT_STATISTICS`; a normal or beta uses index 0
    components             [increment] of `_DIRICHLET_COMPONENT`
    current_parameters     [3] the prior's entry of `ItemState.prior_parameters` before a proposal
    proposed_coefficients  [coefficient]
    """

    statistics: np.ndarray
    components: np.ndarray
    current_parameters: np.ndarray
    proposed_coefficients: np.ndarray


def build_item_layout(model: Model) -> ItemLayout:
    matrices: list[np.ndarray] = []
    directions: list[UpdateDirection] = []
    # The design offset, the first direction and the direction count of each design and set of fixed terms.
    locations: dict[tuple[ItemDesign, tuple[bool, ...]], tuple[int, int, int]] = {}
    steps = np.empty(len(model.item_models), _ITEM_STEP)
    for step, item_model in zip(steps, model.item_models, strict=True):
        design = item_model.design
        is_fixed = item_model.is_fixed
        is_count_based = item_model.model_type.is_count_based and not all(is_fixed)
        if (design, is_fixed) not in locations:
            new_directions = (
                [] if is_count_based else build_update_directions(design, model.monotone, is_fixed)
            )
            locations[design, is_fixed] = (sum(map(len, matrices)), len(directions), len(new_directions))
            matrices.append(design.matrix.ravel())
            directions += new_directions
        step["design_offset"], step["first_direction"], step["direction_count"] = locations[design, is_fixed]
        step["link"] = design.link
        step["is_count_based"] = is_count_based
    steps["first_latent_group"] = model.latent_group_offsets[:-1]
    steps["latent_group_count"] = np.diff(model.latent_group_offsets)
    steps["first_coefficient"] = model.coefficient_offsets[:-1]
    steps["term_count"] = np.diff(model.coefficient_offsets)
    steps["is_guess_truncated"] = [
        is_guess_truncated(item_model, model.priors.coefficients[offset], model.monotone)
        for item_model, offset in zip(model.item_models, model.coefficient_offsets[:-1], strict=True)
    ]
    changes = [direction.changes for direction in directions]
    constraints = [direction.constraints for direction in directions]
    named_priors, prior_index = _find_distinct_priors(model)
    return ItemLayout(
        steps=steps,
        design_matrices=np.concatenate(matrices),
        change_offsets=np.cumsum([0, *map(len, changes)]),
        changes=np.concatenate([np.empty(0, CHANGE), *changes]),
        constraint_offsets=np.cumsum([0, *map(len, constraints)]),
        constraints=np.concatenate([np.empty(0, CONSTRAINT), *constraints]),
        prior_index=prior_index,
        priors=np.array([_encode_prior(name, prior, model.monotone) for name, prior in named_priors], _PRIOR),
        is_monotone=model.monotone,
    )


def initialize_item_state(rng: np.random.Generator, model: Model, layout: ItemLayout) -> ItemState:
    """Overdispersed initial values inside the monotone region."""
    coefficients = sample_initial_coefficients(model, rng)
    hyperparameters = np.exp(rng.uniform(-0.5, 1, (len(layout.priors), MAX_HYPERPARAMETERS)))
    prior_parameters = np.zeros_like(hyperparameters)
    for index, prior in enumerate(layout.priors):
        if prior["hyperprior"] == Hyperprior.POOLED and prior["family"] != PriorFamily.DIRICHLET:
            mode = rng.uniform(0.1, 0.3)
            weight = rng.uniform(3, 15)
            hyperparameters[index, :2] = (mode, weight)
            prior_parameters[index, :2] = (1 + weight * mode, 1 + weight * (1 - mode))
        elif prior["hyperprior"] != Hyperprior.NONE:
            prior_parameters[index] = hyperparameters[index]
        elif prior["family"] == PriorFamily.NORMAL:
            prior_parameters[index, :2] = (prior["a"], 1 / prior["b"])
        elif prior["family"] != PriorFamily.UNIFORM:
            prior_parameters[index, :2] = (prior["a"], prior["b"])
    max_value_count = int((layout.steps["latent_group_count"] + layout.steps["term_count"]).max()) + 2
    return ItemState(
        coefficients=coefficients,
        hyperparameters=hyperparameters,
        prior_parameters=prior_parameters,
        values=np.zeros(max_value_count),
        binomial_terms=np.zeros(max_value_count * (len(EFFECT_QUADRATURE.nodes) + 1), _BINOMIAL_TERM),
    )


def allocate_hyperprior_workspace(layout: ItemLayout) -> HyperpriorWorkspace:
    max_term_count = layout.steps["term_count"].max()
    return HyperpriorWorkspace(
        statistics=np.zeros(max_term_count, _SUFFICIENT_STATISTICS),
        components=np.zeros(max_term_count, _DIRICHLET_COMPONENT),
        current_parameters=np.zeros(MAX_HYPERPARAMETERS),
        proposed_coefficients=np.zeros(len(layout.prior_index)),
    )


def label_hyperparameter_draws(model: Model, draws: np.ndarray) -> dict[str, np.ndarray]:
    """Splits `draws` [draw, prior, 3] into traces such as "guess_a" and "intercept_precision"."""
    named_priors, _ = _find_distinct_priors(model)
    return {
        f"{prior_name}_{hyperparameter_name}": draws[:, prior_index, hyperparameter_index]
        for prior_index, (prior_name, prior) in enumerate(named_priors)
        for hyperparameter_index, hyperparameter_name in enumerate(prior.hyperparameters)
    }


def _find_distinct_priors(model: Model) -> tuple[list[tuple[str, Prior]], np.ndarray]:
    """The distinct (name, prior) pairs, and each coefficient's index into them."""
    index_by_pair: dict[tuple[str, Prior], int] = {}
    prior_index = [
        index_by_pair.setdefault((term.prior_name, prior), len(index_by_pair))
        for term, prior in zip(model.terms, model.priors.coefficients, strict=True)
    ]
    return list(index_by_pair), np.array(prior_index)


def _encode_prior(name: str, prior: Prior, is_monotone: bool) -> tuple[int, int, float, float, bool]:
    """The fields of `_PRIOR`."""
    family = _FAMILIES[prior.family]
    if family is PriorFamily.BETA:
        family = _TRANSFORMED_BETA_FAMILIES.get(name, family)
    is_positive = is_monotone and name in ("effect", "main")
    return family, _HYPERPRIORS[prior.hyperprior], prior.a, prior.b, is_positive
