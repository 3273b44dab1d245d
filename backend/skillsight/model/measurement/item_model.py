"""The model of one item step: a map from profiles to latent groups, a design matrix and a link."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from skillsight.data import ItemStep, QMatrix
from skillsight.errors import InputError
from skillsight.model.attributes import STRATEGY, AttributeSpace, enumerate_bit_patterns
from skillsight.model.measurement.links import Link
from skillsight.model.measurement.registry import ITEM_MODELS, PARTIAL_MASTERY, SEPARATE_SLIPS, ItemModelType
from skillsight.model.measurement.terms import Term

# The name of each distinct strategy, by its attributes.
Strategies = dict[tuple[int, ...], str]
# [term] on the link scale, with None where no value is given; empty if none is.
SpecifiedValues = tuple[float | None, ...]


@dataclass(frozen=True, eq=False)
class ItemDesign:
    """The design that all item steps of one type and attribute structure have in common.

    Bit b of a pattern is the item's b-th attribute. Patterns with equal design rows form a latent group.

    latent_group_by_pattern  [pattern]; -1 where the pattern violates a prerequisite
    matrix                   [latent_group, term], of full column rank except under partial mastery.
                             Group 0 has no attribute
    full_mastery_group       the latent group that has every attribute
    adjacent_groups          [pair, 2] the (lower, upper) latent groups that differ in one attribute
    """

    link: Link
    terms: tuple[Term, ...]
    latent_group_by_pattern: np.ndarray
    matrix: np.ndarray
    full_mastery_group: int
    adjacent_groups: np.ndarray

    @cached_property
    def monotonicity_constraints(self) -> np.ndarray:
        """C [constraint, term]: the item is monotone where C @ coefficients ≥ 0."""
        if self.link is Link.MAXIMUM:
            identity = np.eye(len(self.terms))
            return identity[1:] - identity[0]
        lower, upper = self.adjacent_groups.T
        return np.unique(self.matrix[upper] - self.matrix[lower], axis=0)

    def fit_coefficients(self, predictors: np.ndarray) -> np.ndarray:
        """The least-squares coefficients [term] for linear `predictors` [latent_group]."""
        return np.linalg.lstsq(self.matrix, predictors)[0]

    def compute_predictor_jacobian(self, coefficients: np.ndarray) -> np.ndarray:
        """d predictor / d coefficient [latent_group, term] at `coefficients` [term]."""
        if self.link is Link.MAXIMUM:
            return np.eye(len(self.terms))[(self.matrix * coefficients).argmax(1)]
        return self.matrix


class ItemModel(NamedTuple):
    """
    type_name   the key in ITEM_MODELS
    attributes  the attributes that the success probability depends on
    testlet     index into the Q-matrix's testlets, or -1
    fixed_values    the coefficients that are not estimated
    initial_values  those at which estimation starts, which include the fixed ones
    """

    step: ItemStep
    type_name: str
    design: ItemDesign
    attributes: tuple[int, ...]
    strategies: Strategies
    testlet: int
    fixed_values: SpecifiedValues = ()
    initial_values: SpecifiedValues = ()

    @property
    def model_type(self) -> ItemModelType:
        return ITEM_MODELS[self.type_name]

    @property
    def is_fixed(self) -> tuple[bool, ...]:
        """[term]"""
        return tuple(value is not None for value in self.fixed_values or [None] * len(self.design.terms))

    def compute_patterns(self, profiles: np.ndarray) -> np.ndarray:
        """The reduced pattern [...] of bool `profiles` [..., attribute]."""
        return profiles[..., self.attributes] @ (1 << np.arange(len(self.attributes)))

    def compute_latent_groups(self, profiles: np.ndarray) -> np.ndarray:
        """The latent group [...] of bool `profiles` [..., attribute]."""
        return self.design.latent_group_by_pattern[self.compute_patterns(profiles)]

    def list_term_names(self, attributes: AttributeSpace) -> list[str]:
        """Names such as "guess", "r_star[borrow]" and "interaction[add*borrow]"."""
        if self.design.link is Link.MAXIMUM:
            labels = list(self.strategies.values())
        else:
            labels = [attributes.names[attribute] for attribute in self.attributes]
        return [
            f"{term.kind}[{'*'.join(labels[index] for index in term.indices)}]" if term.indices else term.kind
            for term in self.design.terms
        ]

    def list_term_labels(self, attributes: AttributeSpace) -> list[str]:
        """Each term's index among the parameters of its kind, such as "Q3" and "Q3, add*borrow"."""
        labels = []
        for term, name in zip(self.design.terms, self.list_term_names(attributes), strict=True):
            # The attribute of "main[Add]", or the number of "partial_2".
            qualifier = name[len(term.prior_name) + 1 : -1 if term.indices else None]
            labels.append(f"{self.step.name}, {qualifier}" if qualifier else self.step.name)
        return labels


def build_item_model(
    step: ItemStep,
    type_name: str,
    q: QMatrix,
    attributes: AttributeSpace,
    strategy_mode: str,
    has_partial_mastery: bool = False,
) -> ItemModel:
    """`strategy_mode` is the fit option `strategies`."""
    model_type = PARTIAL_MASTERY if has_partial_mastery else ITEM_MODELS[type_name]
    row_attributes = [attributes.find_required(row.required_levels) for row in step.rows]
    strategies: Strategies = {}
    for required_attributes, row in zip(row_attributes, step.rows, strict=True):
        is_duplicate = required_attributes in strategies
        strategies[required_attributes] = (
            f"{strategies[required_attributes]}/{row.strategy}" if is_duplicate else row.strategy or ""
        )
    item_attributes = sorted(set().union(*strategies))
    skill_count = len(item_attributes)
    _validate_item(step, model_type, strategies, skill_count)

    kept_strategy_indices = None
    if len(strategies) > 1 and strategy_mode == "separate":
        model_type = SEPARATE_SLIPS
    elif len(strategies) > 1 and strategy_mode == "kept":
        item_attributes += np.flatnonzero(attributes.skill == STRATEGY).tolist()
        index_by_name = {
            row.strategy: list(strategies).index(required_attributes)
            for required_attributes, row in zip(row_attributes, step.rows, strict=True)
        }
        kept_strategy_indices = tuple(index_by_name.get(name) for name in q.strategies)
    design = _build_design(
        model_type,
        skill_count,
        tuple([tuple(map(item_attributes.index, required_attributes)) for required_attributes in strategies]),
        attributes.select_prerequisite_pairs(item_attributes),
        kept_strategy_indices,
    )
    testlet_name = step.rows[0].testlet
    testlet = -1 if testlet_name is None else q.testlets.index(testlet_name)
    return ItemModel(step, type_name, design, tuple(item_attributes), strategies, testlet)


def _validate_item(
    step: ItemStep, model_type: ItemModelType, strategies: Strategies, skill_count: int
) -> None:
    if () in strategies:
        raise InputError(f"Item {step.name} needs no skill in the Q-matrix. Give it one, or leave it out.")
    if len(strategies) > 1 and not model_type.supports_strategies:
        supported_names = " or ".join(
            name for name, other_type in ITEM_MODELS.items() if other_type.supports_strategies
        )
        raise InputError(
            f"Item {step.name} has several strategies, which {model_type.title} does not define. "
            f"Use {supported_names}."
        )
    if skill_count > model_type.max_skills:
        raise InputError(
            f"Item {step.name} needs {skill_count} skills, and {model_type.title} takes at most "
            f"{model_type.max_skills} for one item. Tag only its main skills, or choose a simpler model."
        )


@lru_cache(maxsize=1024)
def _build_design(
    model_type: ItemModelType,
    skill_count: int,
    strategy_bits: tuple[tuple[int, ...], ...],
    prerequisite_pairs: tuple[tuple[int, int], ...],
    kept_strategy_indices: tuple[int | None, ...] | None,
) -> ItemDesign:
    """`kept_strategy_indices` has each kept strategy's index into `strategy_bits`, or None for any."""
    bits = enumerate_bit_patterns(
        skill_count + (len(kept_strategy_indices) - 1 if kept_strategy_indices else 0)
    )
    is_valid = np.ones(len(bits), bool)
    for dependent, prerequisite in prerequisite_pairs:
        is_valid &= bits[:, prerequisite] | ~bits[:, dependent]
    mastered = bits[is_valid, :skill_count]
    ideal_responses = np.stack(
        [mastered[:, required_attributes].all(1) for required_attributes in strategy_bits], axis=1
    )
    if kept_strategy_indices:
        strategies = range(len(strategy_bits))
        is_allowed = np.array(
            [
                [kept_index in (None, strategy) for strategy in strategies]
                for kept_index in kept_strategy_indices
            ]
        )
        ideal_responses &= is_allowed[bits[is_valid, skill_count:].sum(1)]

    terms, columns = zip(*model_type.build_terms(mastered, ideal_responses), strict=True)
    unique_rows, first_pattern, row_index = np.unique(
        np.array(columns, float).T, axis=0, return_index=True, return_inverse=True
    )
    order = np.argsort(first_pattern)
    latent_group_by_pattern = np.full(len(bits), -1, np.int32)
    latent_group_by_pattern[is_valid] = np.argsort(order)[row_index]
    # Terms that are collinear on binary profiles can differ at intermediate degrees.
    keeps_all_terms = model_type is PARTIAL_MASTERY
    independent_columns = (
        list(range(len(terms))) if keeps_all_terms else _find_independent_columns(unique_rows)
    )
    return ItemDesign(
        link=model_type.link,
        terms=tuple(terms[column] for column in independent_columns),
        latent_group_by_pattern=latent_group_by_pattern,
        matrix=np.ascontiguousarray(unique_rows[order][:, independent_columns]),
        full_mastery_group=int(latent_group_by_pattern[-1]),
        adjacent_groups=_find_adjacent_groups(latent_group_by_pattern, skill_count),
    )


def _find_adjacent_groups(latent_group_by_pattern: np.ndarray, skill_count: int) -> np.ndarray:
    """[pair, 2] distinct (lower, upper) latent groups whose patterns differ in one of the skills' bits."""
    group_count = latent_group_by_pattern.max() + 1
    patterns = np.arange(len(latent_group_by_pattern))[:, None]
    lower = latent_group_by_pattern[patterns]
    upper = latent_group_by_pattern[patterns | 1 << np.arange(skill_count)]
    pair_codes = (lower * group_count + upper)[(lower >= 0) & (upper >= 0) & (lower != upper)]
    return np.stack(np.divmod(np.unique(pair_codes), group_count), axis=1)


def _find_independent_columns(matrix: np.ndarray) -> list[int]:
    """By Gram–Schmidt. Under a hierarchy, some terms are linear combinations of earlier ones."""
    basis = np.empty((0, len(matrix)))
    independent_columns = []
    for index, column in enumerate(matrix.T):
        residual = column - basis.T @ (basis @ column)
        if (norm := np.linalg.norm(residual)) > 1e-8:
            basis = np.vstack([basis, residual / norm])
            independent_columns.append(index)
    return independent_columns
