"""Selects an item's JAGS parameterization from the properties of its design, and names its nodes."""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skillsight.model import ItemModel, Link
from skillsight.model.attributes import enumerate_bit_patterns
from skillsight.model.measurement import ItemDesign, Term
from skillsight.model.measurement.registry import ItemModelType

# The node of all terms in the general parameterization. A term's kind may not be a free JAGS identifier.
GENERAL_NODE = "parameter"


class Parameterization(Enum):
    """GENERAL covers any design. The other members use published notation, and mix faster."""

    GUESS_AND_SLIP = auto()
    COUNT_BASED = auto()
    SEPARATE_SLIPS = auto()
    LOGIT_TWO_GROUP = auto()
    LOGIT_EFFECTS = auto()
    PENALTIES = auto()
    ADDITIVE = auto()
    FREE_PROBABILITIES = auto()
    PARTIAL_MASTERY = auto()
    GENERAL = auto()


class TermNode(NamedTuple):
    """The node `name[i]` or `name[i, column + 1]`, whose value is a term's native parameter."""

    name: str
    column: int | None


def select_parameterization(item_model: ItemModel) -> Parameterization:
    parameterization = _select_parameterization(item_model.model_type, item_model.design)
    has_guess_node = parameterization in (Parameterization.GUESS_AND_SLIP, Parameterization.COUNT_BASED)
    if item_model.fixed_values and (all(item_model.is_fixed) or not has_guess_node):
        return Parameterization.GENERAL
    return parameterization


def list_term_nodes(item_model: ItemModel) -> list[TermNode]:
    """The node of each term of `item_model`."""
    terms = item_model.design.terms
    if select_parameterization(item_model) is Parameterization.GENERAL:
        return [TermNode(GENERAL_NODE, index) for index in range(len(terms))]
    names = [_get_node_name(term) for term in terms]
    return [
        TermNode(name, names[:term_index].count(name) if _is_vector_element(term) else None)
        for term_index, (name, term) in enumerate(zip(names, terms, strict=True))
    ]


def _get_node_name(term: Term) -> str:
    return "strategy_slip" if term.kind == "slip" and term.indices else term.prior_name


def _is_vector_element(term: Term) -> bool:
    return bool(term.indices) or term.kind != term.prior_name


@lru_cache(maxsize=1024)
def _select_parameterization(model_type: ItemModelType, design: ItemDesign) -> Parameterization:
    """A registry entry can reuse the kinds of terms with other columns, so the matrix is checked too."""
    matrix = design.matrix
    signature = dict.fromkeys(
        _get_node_name(term) + ("[]" if _is_vector_element(term) else "") for term in design.terms
    )
    match design.link, *signature:
        case Link.MAXIMUM, "guess", "strategy_slip[]":
            return Parameterization.SEPARATE_SLIPS
        case Link.IDENTITY, "guess", "slip" if np.array_equal(matrix, np.eye(2)):
            return Parameterization.GUESS_AND_SLIP
        case Link.IDENTITY, "guess", "partial[]", "slip" if model_type.is_count_based:
            return Parameterization.COUNT_BASED
        case Link.IDENTITY, "baseline", "delta[]" if _has_product_columns(design):
            if model_type.is_saturated:
                return Parameterization.FREE_PROBABILITIES
            if all(len(term.indices) <= 1 for term in design.terms):
                return Parameterization.ADDITIVE
        case Link.LOGIT, "intercept", "effect" if np.array_equal(matrix, np.tri(2)):
            return Parameterization.LOGIT_TWO_GROUP
        case (Link.LOGIT, "intercept", "main[]") | (Link.LOGIT, "intercept", "main[]", "interaction[]"):
            if _has_product_columns(design):
                return Parameterization.LOGIT_EFFECTS
        case Link.LOGIT, "intercept", "additive", "conjunctive", "disjunctive" if model_type.is_count_based:
            return Parameterization.PARTIAL_MASTERY
        case Link.LOG, "pi_star", "r_star[]" if _has_product_columns(design, is_mastered=False):
            return Parameterization.PENALTIES
    return Parameterization.GENERAL


def _has_product_columns(design: ItemDesign, is_mastered: bool = True) -> bool:
    """Whether each term's column indicates that all attributes in its `indices` equal `is_mastered`."""
    latent_groups = design.latent_group_by_pattern
    is_valid = latent_groups >= 0
    matches = enumerate_bit_patterns(len(latent_groups).bit_length() - 1)[is_valid] == is_mastered
    products = np.column_stack([matches[:, list(term.indices)].all(1) for term in design.terms])
    return np.array_equal(design.matrix[latent_groups[is_valid]], products)
