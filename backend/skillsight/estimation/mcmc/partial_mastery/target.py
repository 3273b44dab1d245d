"""Translates between a model with its data, and the unconstrained coordinates of `log_density`."""

from itertools import accumulate

import numpy as np
from scipy.special import expit

from skillsight.estimation.chains import ChainDraws
from skillsight.estimation.mcmc.partial_mastery.records import (
    ParameterLayout,
    PriorTable,
    Target,
    Workspace,
)
from skillsight.inference.partial_mastery.blocks import ResponseBlocks, build_index_lists
from skillsight.model import Model, Parameters
from skillsight.model import partial_mastery_priors as priors
from skillsight.model.partial_mastery import build_required_matrix, locate_coefficients
from skillsight.numerics.simd_float32 import LANE_COUNT, allocate_aligned, copy_aligned, pad_to_lanes

_INITIAL_SD = 0.2


def build_target(model: Model, blocks: ResponseBlocks) -> Target:
    is_required = build_required_matrix(model)
    step_count = len(is_required)
    structural_count = len(model.groups) * len(model.attributes)
    weight_count = 2 * int(np.count_nonzero(is_required.sum(1) > 1))
    mean_count = len(priors.HYPERPRIORS) - 1
    offsets = list(
        accumulate([step_count, step_count, weight_count, *[structural_count] * 2, mean_count, 1, 1])
    )
    layout = ParameterLayout._make([*offsets, pad_to_lanes(offsets[-1] + 1)])
    is_answered = blocks.signs.any(axis=2)
    is_student = allocate_aligned(*blocks.signs.shape[1:])
    is_student.flat[blocks.slot] = 1
    return Target(
        layout=layout,
        prior=_build_prior_table(model, layout),
        required=build_index_lists(is_required),
        prerequisites=build_index_lists(model.attributes.prerequisites),
        answered=build_index_lists(is_answered),
        signs=copy_aligned(blocks.signs[is_answered]),
        group_offsets=np.searchsorted(blocks.group, np.arange(len(model.groups) + 1)),
        is_student=is_student,
        centering=allocate_aligned(len(model.attributes)),
    )


def _index_hyperparameters(layout: ParameterLayout) -> dict[str, int]:
    return {name: index for index, name in enumerate(priors.HYPERPRIORS, layout.hyperparameter_mean)}


def _build_prior_table(model: Model, layout: ParameterLayout) -> PriorTable:
    table = PriorTable(
        np.full(layout.padded_size, layout.size, np.uint64), *allocate_aligned(5, layout.padded_size)
    )
    hyperparameter_indices = _index_hyperparameters(layout)

    def set_normal(indices: slice | int, mean: float, sd: float) -> None:
        table.mean[indices] = mean
        table.precision[indices] = sd**-2

    def set_hierarchical(indices: slice, mean_name: str, sd: float) -> None:
        table.parent[indices] = hyperparameter_indices[mean_name]
        table.precision[indices] = sd**-2

    for name, index in hyperparameter_indices.items():
        set_normal(index, *priors.HYPERPRIORS[name])
    # The kernel replaces the locations' standard deviation by the sampled one.
    set_hierarchical(slice(layout.log_effect), "location_mean", 1.0)
    set_hierarchical(slice(layout.log_effect, layout.weight_logit), "log_effect_mean", priors.LOG_EFFECT_SD)
    for offset, name in enumerate(("conjunctive_mean", "disjunctive_mean")):
        set_hierarchical(
            slice(layout.weight_logit + offset, layout.difficulty, 2), name, priors.WEIGHT_LOGIT_SD
        )

    temperature_prior = model.priors.by_name["temperature"]
    set_normal(layout.temperature, temperature_prior.a, temperature_prior.b**0.5)
    difficulty_slice = slice(layout.difficulty, layout.log_slope)
    if (difficulty := model.priors.by_name["difficulty"]).hyperprior:
        set_hierarchical(difficulty_slice, "difficulty_mean", priors.DIFFICULTY_SD)
    else:
        set_normal(difficulty_slice, difficulty.a, difficulty.b**0.5)
    log_slope_slice = slice(layout.log_slope, layout.hyperparameter_mean)
    if (slope := model.priors.by_name["slope"]).hyperprior:
        set_hierarchical(log_slope_slice, "log_slope_mean", priors.LOG_SLOPE_SD)
    else:
        # A normal density truncated at 0, times the Jacobian of exp. The mean only locates the initial value.
        table.mean[log_slope_slice] = np.log((slope.a + np.sqrt(slope.a**2 + 4 * slope.b)) / 2)
        table.linear[log_slope_slice] = 1
        table.exponential[log_slope_slice] = slope.a / slope.b
        table.squared[log_slope_slice] = -0.5 / slope.b
    return table


def allocate_workspace(model: Model, target: Target) -> Workspace:
    shape = (len(model.attributes), int(target.group_offsets[-1]), LANE_COUNT)
    base_degrees = allocate_aligned(*shape)
    return Workspace(
        exponentials=allocate_aligned(target.layout.padded_size),
        base_degrees=base_degrees,
        degrees=allocate_aligned(*shape) if len(target.prerequisites.indices) else base_degrees,
        logit_gradients=allocate_aligned(*shape),
        centered_probabilities=allocate_aligned(*shape[1:]),
    )


def sample_initial_position(
    model: Model,
    target: Target,
    blocks: ResponseBlocks,
    rng: np.random.Generator,
    weight_shifts: tuple[float, float] = (0, 0),
) -> np.ndarray:
    """Parameters dispersed around their prior means, random noise, and θ from the standardized scores.

    `weight_shifts` are added to the conjunctive and the disjunctive mean.
    """
    layout = target.layout
    parameters = np.zeros(layout.padded_size)
    parameters[: layout.size] = target.prior.mean[: layout.size] + rng.normal(0, _INITIAL_SD, layout.size)
    indices = _index_hyperparameters(layout)
    parameters[[indices["conjunctive_mean"], indices["disjunctive_mean"]]] += weight_shifts
    parameters += parameters[target.prior.parent]

    signs = blocks.signs.reshape(len(blocks.signs), -1)
    is_observed = abs(signs)
    item_means = signs.sum(1) / is_observed.sum(1).clip(min=1)
    scores = ((signs.sum(0) - item_means @ is_observed) / is_observed.sum(0).clip(min=1))[blocks.slot]
    latent_variables = np.zeros((len(model.attributes) + 1, signs.shape[1]))
    latent_variables[:-1, blocks.slot] = rng.standard_normal((len(model.attributes), len(scores)))
    latent_variables[-1, blocks.slot] = scores / max(scores.std(), 0.1)
    return copy_aligned(np.concatenate([parameters, latent_variables.ravel()]))


def shift_centering(target: Target, position: np.ndarray, centering: np.ndarray) -> None:
    """Rewrites `position` from the coordinates of `target.centering` to those of `centering`."""
    layout = target.layout
    latent_variables = position[layout.padded_size :].reshape(-1, *target.is_student.shape)
    difficulty, log_slope = (
        position[layout.difficulty : layout.hyperparameter_mean]
        .reshape(2, -1, len(centering))
        .repeat(np.diff(target.group_offsets), axis=1)
        .mT[..., None]
    )
    means = (np.exp(log_slope) * latent_variables[-1] - difficulty) * target.is_student
    latent_variables[:-1] += (centering - target.centering)[:, None, None] * means


def constrain_draws(model: Model, layout: ParameterLayout, unconstrained_draws: np.ndarray) -> ChainDraws:
    """From `unconstrained_draws` [draw, padded parameter]."""
    values = unconstrained_draws.astype(float)
    draw_count = len(values)
    effects = np.exp(values[:, layout.log_effect : layout.weight_logit, None])
    weights = np.zeros((draw_count, len(model.item_models), 3))
    weights[..., 0] = 1
    has_weights = np.diff(model.coefficient_offsets) > 2
    weight_logits = values[:, layout.weight_logit : layout.difficulty]
    weights[:, has_weights, 1:] = np.exp(weight_logits).reshape(draw_count, has_weights.sum(), 2)
    intercepts = values[:, : layout.log_effect, None] - effects / 2
    step_coefficients = np.concatenate(
        [intercepts, effects * weights / weights.sum(-1, keepdims=True)], axis=-1
    )

    structural_shape = (draw_count, len(model.groups), len(model.attributes))
    parameters = Parameters(
        step_coefficients[:, *locate_coefficients(model)],
        difficulty=values[:, layout.difficulty : layout.log_slope].reshape(structural_shape),
        slope=np.exp(values[:, layout.log_slope : layout.hyperparameter_mean]).reshape(structural_shape),
        temperature=priors.MIN_TEMPERATURE
        + priors.TEMPERATURE_RANGE * expit(values[:, [layout.temperature]]),
    )
    indices = _index_hyperparameters(layout)
    return ChainDraws(
        parameters, {name: values[:, indices[name]] for name in priors.list_hyperparameters(model)}
    )
