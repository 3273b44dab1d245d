"""The update of the measurement model given the attributes: random effects, their sds, and the items."""

from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.mcmc.updates.hyperpriors import sample_hyperparameters
from skillsight.estimation.mcmc.updates.item_state import (
    HyperpriorWorkspace,
    ItemLayout,
    ItemState,
    allocate_hyperprior_workspace,
    build_item_layout,
    initialize_item_state,
)
from skillsight.estimation.mcmc.updates.items import fill_success_probabilities, sample_items
from skillsight.estimation.mcmc.updates.random_effect_sds import (
    build_sd_priors,
    sample_random_effect_sds,
)
from skillsight.inference.sampled.attributes import count_responses
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout, SparseResponses, build_sparse_responses
from skillsight.inference.sampled.random_effects import (
    ProbabilityTables,
    RandomEffectLayout,
    allocate_probability_tables,
    build_random_effect_layout,
    fill_probability_tables,
    sample_random_effects,
)
from skillsight.model import Model, Parameters
from skillsight.numerics.jit import jit_entry, jit_no_alloc


class MeasurementData(NamedTuple):
    """The constants that all chains read.

    effect_index  [item_step] `Model.random_effect_index`
    sd_priors     [random_effect] from `build_sd_priors`
    """

    responses: SparseResponses
    effects: RandomEffectLayout
    items: ItemLayout
    effect_index: np.ndarray
    sd_priors: np.ndarray


class MeasurementState(NamedTuple):
    """
    random_effect_sd  [random_effect]
    shifts            [node, item_step] the random effect, which adds to the logit
    probabilities     [node, latent_group] of a correct response
    counts            [node, latent_group, response]
    """

    items: ItemState
    hyperprior_workspace: HyperpriorWorkspace
    random_effect_sd: np.ndarray
    shifts: np.ndarray
    probabilities: np.ndarray
    tables: ProbabilityTables
    counts: np.ndarray


def build_measurement_data(model: Model, encoded: EncodedResponses, rows: RowLayout) -> MeasurementData:
    responses = build_sparse_responses(model, encoded)
    return MeasurementData(
        responses=responses,
        effects=build_random_effect_layout(model, rows, responses),
        items=build_item_layout(model),
        effect_index=model.random_effect_index,
        sd_priors=build_sd_priors(model),
    )


def initialize_measurement_state(
    rng: np.random.Generator, model: Model, data: MeasurementData
) -> MeasurementState:
    items = initialize_item_state(rng, model, data.items)
    random_effect_sd = rng.uniform(0.3, 1.5, model.random_effect_count)
    testlet_sd, anchor_sd = np.split(random_effect_sd, [len(model.q.testlets)])
    parameters = Parameters(items.coefficients, testlet_sd=testlet_sd, anchor_sd=anchor_sd)
    probabilities = np.array(model.compute_node_probabilities(parameters), order="C")
    tables = allocate_probability_tables(data.effects)
    fill_probability_tables(probabilities, tables)
    # The index -1 of an item step without an effect selects the appended 0.
    step_sd = np.append(random_effect_sd, 0)[model.random_effect_index]
    return MeasurementState(
        items=items,
        hyperprior_workspace=allocate_hyperprior_workspace(data.items),
        random_effect_sd=random_effect_sd,
        shifts=np.outer(data.effects.nodes, step_sd),
        probabilities=probabilities,
        tables=tables,
        counts=np.zeros((*probabilities.shape, 2)),
    )


@jit_entry
def sample_measurement(
    rng: np.random.Generator, data: MeasurementData, latent: LatentState, state: MeasurementState
) -> None:
    sample_random_effects(rng, data.effects, data.responses, latent, state.tables)
    count_responses(data.responses, latent, state.counts.ravel())
    sample_random_effect_sds(
        rng, data.effects, state.probabilities, state.counts, data.sd_priors, state.random_effect_sd
    )
    for item_step, effect in enumerate(data.effect_index):
        if effect >= 0:
            for node in range(len(data.effects.nodes)):
                state.shifts[node, item_step] = state.random_effect_sd[effect] * data.effects.nodes[node]
    sample_items(rng, data.items, state.items, state.counts, state.shifts)
    sample_hyperparameters(rng, data.items, state.items, state.hyperprior_workspace, state.counts[0])
    fill_success_probabilities(data.items, state.items, state.shifts, state.probabilities)
    fill_probability_tables(state.probabilities, state.tables)


@jit_no_alloc
def compute_conditional_deviance(state: MeasurementState) -> float:
    """−2·log P(responses | attributes, random effects)"""
    log_likelihood = 0.0
    for index, count in enumerate(state.counts.flat):
        log_likelihood += count * state.tables.log_probabilities[index]
    return -2 * log_likelihood
