"""The published conditions under which a Q-matrix identifies a model's parameters.

DINA and DINO: Gu and Xu (2019), necessary and sufficient; with prerequisites, their (2023) sufficient ones.
Other models: Xu (2017) for strict identifiability, and Gu and Xu (2021) for generic identifiability.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from skillsight.errors import format_list
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    ResultTable,
    Series,
    Statistic,
    Verdict,
)
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.model import Model
from skillsight.results.result import Result

_MIN_ITEMS_PER_ATTRIBUTE = 3


class _ConditionKind(StrEnum):
    """Each value is the label in the table of conditions."""

    NECESSARY = "Needed"
    GENERIC = "Enough for almost all values"
    STRICT = "Enough for all values"


class _Condition(NamedTuple):
    """`violations` is bool [attribute]."""

    text: str
    kind: _ConditionKind
    violations: np.ndarray

    @property
    def is_satisfied(self) -> bool:
        return not self.violations.any()


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    model = result.model
    names = np.array(model.attributes.names)
    condensations = {
        item_model.model_type.condensation
        for item_model in model.item_models
        if len(item_model.attributes) > 1
    }
    prerequisites = model.attributes.prerequisites
    if condensations == {"disjunctive"}:
        # A disjunctive model is conjunctive in the complemented attributes, whose hierarchy is reversed.
        prerequisites = prerequisites.T

    # Each is bool [item_step, attribute].
    is_required = np.zeros((len(model.item_models), len(names)), bool)
    for step_index, item_model in enumerate(model.item_models):
        is_required[step_index, list(item_model.attributes)] = True
    is_implied = is_required @ prerequisites
    is_maximal = is_required & ~is_implied
    is_sole = is_maximal & (is_maximal.sum(1) == 1)[:, None]

    parameter_count = model.count_parameters(identified=True)
    conditions: list[_Condition] = []
    verdict: Verdict
    if parameter_count > len(model.groups) * (2 ** len(model.item_models) - 1):
        summary = "The model has more parameters than there are answer patterns to fix them."
        verdict = "caution"
    elif model.q.strategies:
        summary = (
            "No conditions are known for several strategies; the recovery check tests "
            "the model by simulation."
        )
        verdict = "neutral"
    else:
        if len(condensations) <= 1 and None not in condensations:
            conditions = _list_two_group_conditions(is_required | is_implied, is_sole)
        else:
            conditions = _list_general_conditions(is_required, is_sole)
        is_unrestricted = model.structure.is_saturated and not prerequisites.any()
        summary, verdict = _interpret_conditions(conditions, names, is_unrestricted)

    statistics = [Statistic("parameters", "Parameters that data can tell apart", parameter_count, "count")]
    if model.space.is_enumerable:
        statistics += [
            Statistic("profiles", "Profiles", len(model.classes.profiles), "count"),
            Statistic("classes", "Profiles that the items tell apart", model.classes.class_count, "count"),
        ]
    columns = {
        "Condition": [condition.text for condition in conditions],
        "Role": [condition.kind.value for condition in conditions],
        "Holds": [condition.is_satisfied for condition in conditions],
        "Fails for": [format_list(names[condition.violations]) for condition in conditions],
    }
    series = [
        Series("All items", names, is_required.sum(0)),
        Series("Items that need it alone", names, is_sole.sum(0)),
    ]
    return AnalysisResult(
        summary,
        verdict,
        figures=statistics,
        tables=[ResultTable("conditions", "Conditions", columns)] if conditions else [],
        plots=[Plot("bars", "Items for each skill", "Skill", "Items", series, _MIN_ITEMS_PER_ATTRIBUTE)],
        notes=_list_notes(model),
    )


def _list_two_group_conditions(is_required: np.ndarray, is_sole: np.ndarray) -> list[_Condition]:
    """Completeness, repetition and distinctness, for conjunctive or disjunctive items."""
    is_identity_row = (is_sole & (is_sole.cumsum(0) == 1)).any(1)
    remaining_rows = is_required[~is_identity_row]
    has_duplicate_column = (remaining_rows[:, :, None] == remaining_rows[:, None]).all(0).sum(0) > 1
    return [
        _Condition("Each skill has an item that needs it alone", _ConditionKind.NECESSARY, ~is_sole.any(0)),
        _build_repetition_condition(is_required),
        _Condition(
            "Without those single-skill items, no two skills are needed by just the same items",
            _ConditionKind.NECESSARY,
            has_duplicate_column,
        ),
    ]


def _list_general_conditions(is_required: np.ndarray, is_sole: np.ndarray) -> list[_Condition]:
    # Two items are matched to each attribute, and the remaining items must still cover every attribute.
    sorted_rows = is_required[np.argsort(is_required.sum(1), kind="stable")]
    double_matching = _match_items(sorted_rows, 2)
    is_uncovered = ~np.delete(sorted_rows, double_matching[double_matching >= 0], axis=0).any(0)
    lacks_triple_matching = (_match_items(sorted_rows, 3) < 0).any()
    generic_violations = ((double_matching < 0).any(0) | is_uncovered) & lacks_triple_matching
    is_unmatched = _match_items(is_required, 1)[0] < 0
    return [
        _Condition("Each skill can be given an item of its own", _ConditionKind.NECESSARY, is_unmatched),
        _build_repetition_condition(is_required),
        _Condition(
            "Each skill can be given two items of its own, and is in one of the rest",
            _ConditionKind.GENERIC,
            generic_violations,
        ),
        _Condition(
            "Each skill has three items that need it alone",
            _ConditionKind.STRICT,
            is_sole.sum(0) < _MIN_ITEMS_PER_ATTRIBUTE,
        ),
    ]


def _build_repetition_condition(is_required: np.ndarray) -> _Condition:
    violations = is_required.sum(0) < _MIN_ITEMS_PER_ATTRIBUTE
    return _Condition("Each skill is needed by at least three items", _ConditionKind.NECESSARY, violations)


def _match_items(is_required: np.ndarray, copy_count: int) -> np.ndarray:
    """[copy, attribute] the item step of a maximum bipartite matching, or -1 where it is unmatched."""
    graph = csr_array(np.tile(is_required, copy_count).astype(np.int8))
    return maximum_bipartite_matching(graph, perm_type="row").reshape(copy_count, -1)


def _interpret_conditions(
    conditions: list[_Condition], names: np.ndarray, is_unrestricted: bool
) -> tuple[str, Verdict]:
    """Necessity is proved only if `is_unrestricted`: for the saturated structure without prerequisites."""
    first_violation_by_kind = {
        condition.kind: condition for condition in reversed(conditions) if not condition.is_satisfied
    }
    if not first_violation_by_kind:
        return "The Q-matrix meets the conditions that identify every parameter.", "good"
    condition = first_violation_by_kind.get(_ConditionKind.NECESSARY) or first_violation_by_kind.get(
        _ConditionKind.GENERIC
    )
    if condition is None:
        exception = "except at special values that have no weight in practice"
        return f"The Q-matrix identifies the parameters, {exception}.", "good"
    cause = f"“{condition.text}” fails for {format_list(names[condition.violations])}"
    if is_unrestricted and condition.kind is _ConditionKind.NECESSARY:
        return f"Some parameters are not identified: {cause}.", "caution"
    return f"The known conditions do not guarantee that the parameters are identified: {cause}.", "caution"


def _list_notes(model: Model) -> list[str]:
    notes = []
    if unused_skills := [
        name for skill, name in enumerate(model.q.skills) if skill not in model.attributes.skill
    ]:
        notes.append(f"No item needs {format_list(unused_skills)}.")
    if model.q.testlets or model.structure.is_longitudinal:
        notes.append("The conditions concern the skills, not the effects of testlets or occasions.")
    return notes
