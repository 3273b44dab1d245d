"""Converts the draws of JAGS's monitored nodes to `Parameters`."""

from collections.abc import Mapping

import numpy as np

from skillsight.estimation.jags.items.nodes import list_term_nodes
from skillsight.estimation.jags.structural import create_jags_structure
from skillsight.model import Model, Parameters
from skillsight.model.parameters import ABSENT


def extract_parameters(model: Model, node_draws: Mapping[str, np.ndarray]) -> Parameters:
    """`node_draws` and the result have the leading axis [draw]."""
    coefficients = _extract_coefficients(model, node_draws)
    random_effect_sds = {
        f"{kind}_sd": node_draws[f"{kind}_precision"].reshape(len(coefficients), -1) ** -0.5
        for kind in ("testlet", "anchor")
        if f"{kind}_precision" in node_draws
    }
    structural_parameters = create_jags_structure(model).extract_parameters(node_draws)
    temperature = node_draws["temperature"].reshape(-1, 1) if model.has_partial_mastery else ABSENT
    return Parameters(coefficients, **structural_parameters, **random_effect_sds, temperature=temperature)


def _extract_coefficients(model: Model, node_draws: Mapping[str, np.ndarray]) -> np.ndarray:
    """[draw, coefficient]"""
    columns = []
    for step_index, item_model in enumerate(model.item_models):
        for term, node in zip(item_model.design.terms, list_term_nodes(item_model), strict=True):
            draws = np.atleast_3d(node_draws[node.name])
            columns.append(term.from_native(draws[:, step_index, node.column or 0]))
    return np.stack(columns, axis=-1)
