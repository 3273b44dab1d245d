"""The initial values of one chain, by JAGS node."""

from collections import defaultdict

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains.initial_values import impose_initial_values, sample_initial_coefficients
from skillsight.estimation.jags.degree_items import has_degree_items
from skillsight.estimation.jags.items.nodes import Parameterization, list_term_nodes, select_parameterization
from skillsight.estimation.jags.partial_mastery import sample_partial_mastery_values
from skillsight.estimation.jags.structural import create_jags_structure
from skillsight.model import Model, Parameters

# Each array has the shape of its whole node, with NaN for the deterministic and undefined elements.
# The only string is the name of the random number generator.
InitialValues = dict[str, np.ndarray | str]


def sample_initial_values(
    model: Model, encoded: EncodedResponses, rng: np.random.Generator, center: Parameters | None
) -> InitialValues:
    if model.has_partial_mastery:
        nodes = sample_partial_mastery_values(model, rng, center)
    elif has_degree_items(model):
        nodes = create_jags_structure(model).build_initial_nodes({}, encoded, rng)
    else:
        nodes = _sample_binary_model_values(model, encoded, rng, center)
    seed = rng.integers(1, 2**31, 1).astype(float)
    return {**nodes, ".RNG.name": "base::Mersenne-Twister", ".RNG.seed": seed}


def _sample_binary_model_values(
    model: Model, encoded: EncodedResponses, rng: np.random.Generator, center: Parameters | None
) -> dict[str, np.ndarray]:
    """Overdispersed values, shrunk by 80% toward any `center`. The monotone region is convex."""
    structure = create_jags_structure(model)
    parameters = {"coefficients": sample_initial_coefficients(model, rng)}
    parameters |= structure.sample_dispersed_parameters(rng)
    if center is not None:
        parameters = {name: 0.2 * value + 0.8 * getattr(center, name) for name, value in parameters.items()}

    nodes = _build_item_nodes(model, impose_initial_values(model, parameters["coefficients"]))
    nodes |= structure.build_initial_nodes(parameters, encoded, rng)
    for kind, effect_count in [("testlet", len(model.q.testlets)), ("anchor", len(model.anchors))]:
        if f"{kind}_sd" in model.priors.by_name:
            nodes[f"{kind}_sd"] = rng.uniform(0.5, 1.5, effect_count)
        elif effect_count:
            nodes[f"{kind}_precision"] = rng.uniform(0.5, 4, effect_count)
    return nodes


def _build_item_nodes(model: Model, coefficients: np.ndarray) -> dict[str, np.ndarray]:
    native_parameters = model.to_native_parameters(coefficients)
    probabilities = model.compute_success_probabilities(coefficients)
    elements_by_node: dict[str, dict[tuple[int, ...], float]] = defaultdict(dict)
    for step_index, item_model in enumerate(model.item_models):
        has_free_probabilities = select_parameterization(item_model) is Parameterization.FREE_PROBABILITIES
        for latent_group, probability in enumerate(probabilities[model.latent_group_slices[step_index]]):
            elements_by_node["chance"][step_index, latent_group] = (
                probability if has_free_probabilities else np.nan
            )
        step_parameters = native_parameters[model.coefficient_slices[step_index]]
        for node, value, is_fixed in zip(
            list_term_nodes(item_model), step_parameters, item_model.is_fixed, strict=True
        ):
            index = (step_index,) if node.column is None else (step_index, node.column)
            is_deterministic = is_fixed or has_free_probabilities or node.name == "partial"
            elements_by_node[node.name][index] = np.nan if is_deterministic else value
    nodes = {name: _build_dense_array(elements) for name, elements in elements_by_node.items()}
    return {name: array for name, array in nodes.items() if not np.isnan(array).all()}


def _build_dense_array(elements: dict[tuple[int, ...], float]) -> np.ndarray:
    """The smallest array that contains `elements`, with NaN elsewhere."""
    indices = np.array(list(elements))
    array = np.full(indices.max(0) + 1, np.nan)
    array[*indices.T] = list(elements.values())
    return array
