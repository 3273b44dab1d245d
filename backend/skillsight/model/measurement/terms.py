"""The terms of each item model's design matrix.

A builder takes two boolean arrays over an item's reduced profiles, and yields each term with its column:

mastered         [pattern, attribute] α, restricted to the item's attributes
ideal_responses  [pattern, strategy] η: all attributes of the strategy are mastered
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

_LOG_SCALE_KINDS = ("pi_star", "r_star")


class Term(NamedTuple):
    """One item parameter. `indices` refers to the item's attributes or, for a slip, to its strategies."""

    kind: str
    indices: tuple[int, ...] = ()

    @property
    def prior_name(self) -> str:
        """The kind without its number: "partial_1" and "partial_2" have the prior "partial"."""
        return self.kind.rstrip("_0123456789")

    def to_native(self, coefficient: np.ndarray) -> np.ndarray:
        """The parameter as the literature reports it, from its `coefficient` on the link scale."""
        if self.kind == "slip":
            return 1 - coefficient
        return np.exp(coefficient) if self.kind in _LOG_SCALE_KINDS else coefficient

    def from_native(self, value: np.ndarray) -> np.ndarray:
        """The inverse of `to_native`."""
        if self.kind == "slip":
            return 1 - value
        return np.log(value.clip(1e-300)) if self.kind in _LOG_SCALE_KINDS else value

    def compute_native_derivative(self, value: float) -> float:
        """d `to_native` / d coefficient, at the native `value`."""
        if self.kind == "slip":
            return -1.0
        return value if self.kind in _LOG_SCALE_KINDS else 1.0


DesignColumns = Iterator[tuple[Term, np.ndarray]]
TermBuilder = Callable[[np.ndarray, np.ndarray], DesignColumns]


def build_dina_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
    return _build_two_group_terms(np.any(ideal_responses, axis=1))


def build_dino_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
    return _build_two_group_terms(np.any(mastered, axis=1))


def build_separate_slip_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
    yield Term("guess"), ~ideal_responses.any(1)
    for strategy, column in enumerate(ideal_responses.T):
        yield Term("slip", (strategy,)), column


def build_rdina_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
    yield Term("intercept"), np.ones(len(mastered))
    yield Term("effect"), np.any(ideal_responses, axis=1)


def build_rrum_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
    yield Term("pi_star"), np.ones(len(mastered))
    for attribute, column in enumerate(mastered.T):
        yield Term("r_star", (attribute,)), ~column


def build_flexible_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
    """One probability for each number of mastered attributes. DINA and DINO are special cases."""
    mastered_count = mastered.sum(1)
    attribute_count = mastered.shape[1]
    yield Term("guess"), mastered_count == 0
    for count in range(1, attribute_count):
        yield Term(f"partial_{count}"), mastered_count == count
    yield Term("slip"), mastered_count == attribute_count


def build_partial_mastery_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
    """The logit of a partial-mastery item where every degree is 0 or 1."""
    yield Term("intercept"), np.ones(len(mastered))
    if mastered.shape[1] == 1:
        yield Term("effect"), mastered[:, 0]
        return
    yield Term("additive"), mastered.mean(1)
    yield Term("conjunctive"), mastered.all(1)
    yield Term("disjunctive"), np.any(mastered, axis=1)


def create_effect_builder(
    intercept_kind: str, main_kind: str, interaction_kind: str | None = None
) -> TermBuilder:
    """A builder of an intercept, main effects and, given `interaction_kind`, interactions of every order."""

    def build_terms(mastered: np.ndarray, ideal_responses: np.ndarray) -> DesignColumns:
        attribute_count = mastered.shape[1]
        yield Term(intercept_kind), np.ones(len(mastered))
        for attribute in range(attribute_count):
            yield Term(main_kind, (attribute,)), mastered[:, attribute]
        if interaction_kind:
            for order in range(2, attribute_count + 1):
                for subset in combinations(range(attribute_count), order):
                    yield Term(interaction_kind, subset), mastered[:, subset].all(1)

    return build_terms


def _build_two_group_terms(ideal_response: np.ndarray) -> DesignColumns:
    yield Term("guess"), ~ideal_response
    yield Term("slip"), ideal_response
