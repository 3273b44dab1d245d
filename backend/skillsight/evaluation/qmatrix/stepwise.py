"""Validation by stepwise Wald tests, after Ma and de la Torre.

An attribute is required if success differs between patterns that differ only in it. The search starts from
the current Q row and changes it only on significant evidence, so a small sample leaves it unchanged.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from skillsight import inference
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.qmatrix.changes import (
    AttributeSet,
    add_attribute,
    format_attributes,
    list_changes,
    require_multiple_attributes,
    require_single_strategy,
    summarize_changes,
)
from skillsight.evaluation.qmatrix.leave_item_out import LeaveItemOutPosterior, RegressionFitter
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
)
from skillsight.model import Model
from skillsight.results.result import Result

_MAX_ATTRIBUTES = 6
# In a large sample negligible effects are significant, so an addition must also explain this proportion.
_MIN_EXPLAINED_VARIANCE = 0.1
# An attribute is removed only if the upper bound of its relative effect is below this value.
_MAX_NEGLIGIBLE_EFFECT = 0.5


class _AttributeTest(NamedTuple):
    """The Wald test of one attribute, given the others in a set.

    explained_variance  the proportion of the variance between patterns that is due to the attribute
    effect_bound        the upper 95% bound of its effect, relative to the range of the item's probabilities
    """

    p_value: float
    statistic: float
    df: int
    explained_variance: float
    effect_bound: float


class _StepwiseSearch:
    """For one item step. `test_count` is the size of the family for the Bonferroni correction."""

    def __init__(self, model: Model, fit_regression: RegressionFitter, test_count: int) -> None:
        self._space = model.attributes
        self._test_count = test_count
        self._get_regression = cache(fit_regression)
        self._get_test = cache(self._test_attribute)

    def select_attributes(self, initial_attributes: AttributeSet) -> tuple[AttributeSet, list[str]]:
        """The final attributes of a search from `initial_attributes`, and the reason for each change."""
        attributes = initial_attributes
        names = self._space.names
        reasons = []
        removed_attributes: set[int] = set()
        while len(attributes) <= _MAX_ATTRIBUTES:
            additions = [
                (test.statistic, attribute)
                for attribute, test in self.test_additions(attributes).items()
                if attribute not in removed_attributes
                and self._is_addition_supported(attributes, attribute, test)
            ]
            if additions:
                statistic, attribute = max(additions)
                reasons.append(f"Success depends on {names[attribute]} too (Wald {statistic:.1f}).")
                attributes = add_attribute(attributes, attribute)
            elif (removable_attribute := self._find_removable_attribute(attributes)) is not None:
                p_value = self._get_test(attributes, removable_attribute).p_value
                reasons.append(
                    f"Success does not depend on {names[removable_attribute]} (p = {p_value:.2g})."
                )
                attributes = tuple(attribute for attribute in attributes if attribute != removable_attribute)
                removed_attributes.add(removable_attribute)
            else:
                break
        return attributes, reasons

    def test_additions(self, attributes: AttributeSet) -> dict[int, _AttributeTest]:
        """The test of each attribute that could be added to `attributes`."""
        if len(attributes) >= _MAX_ATTRIBUTES:
            return {}
        excluded_attributes = [
            attribute for attribute in range(len(self._space)) if attribute not in attributes
        ]
        return {
            attribute: self._get_test(add_attribute(attributes, attribute), attribute)
            for attribute in excluded_attributes
        }

    def _test_attribute(self, attributes: AttributeSet, attribute: int) -> _AttributeTest:
        regression = self._get_regression(attributes)
        probabilities = regression.probabilities
        bit = 1 << attributes.index(attribute)
        statistic, df, explained_variance, effect_bound = inference.compute_attribute_wald_test(
            probabilities, regression.information, regression.expected_counts, bit
        )
        p_value = chdtrc(df, statistic) if df else 1
        relative_bound = effect_bound / abs(probabilities[-1] - probabilities[0])
        return _AttributeTest(p_value, statistic, df, explained_variance, relative_bound)

    def _is_addition_supported(self, attributes: AttributeSet, attribute: int, test: _AttributeTest) -> bool:
        if (
            test.p_value * self._test_count >= SIGNIFICANCE_LEVEL
            or test.explained_variance <= _MIN_EXPLAINED_VARIANCE
        ):
            return False
        # In small samples the Wald test is liberal near 0 and 1, so a likelihood ratio test must agree.
        general_fit = self._get_regression(add_attribute(attributes, attribute))
        restricted_fit = self._get_regression(attributes)
        statistic = 2 * (general_fit.log_likelihood - restricted_fit.log_likelihood)
        return bool(chdtrc(test.df, max(statistic, 0)) * self._test_count < SIGNIFICANCE_LEVEL)

    def _find_removable_attribute(self, attributes: AttributeSet) -> int | None:
        """Of the attributes that may be removed, the one with the smallest Wald statistic."""
        if len(attributes) < 2:
            return None
        candidates = []
        for attribute in attributes:
            test = self._get_test(attributes, attribute)
            remaining_attributes = [
                other_attribute for other_attribute in attributes if other_attribute != attribute
            ]
            # A Q row has one level of each skill, and a prerequisite of its other attributes must stay.
            is_duplicate_level = self._space.skill[attribute] in self._space.skill[remaining_attributes]
            is_prerequisite = self._space.prerequisites[remaining_attributes, attribute].any()
            is_negligible = test.p_value > SIGNIFICANCE_LEVEL and test.effect_bound < _MAX_NEGLIGIBLE_EFFECT
            if is_duplicate_level or (is_negligible and not is_prerequisite):
                candidates.append((test.statistic, attribute))
        return min(candidates)[1] if candidates else None


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    model = context.model
    require_single_strategy(model)
    require_multiple_attributes(model)
    posterior = LeaveItemOutPosterior(context)
    test_count = sum(len(model.attributes) - len(item_model.attributes) for item_model in model.item_models)
    changes = []
    rows = []
    explained_variances = []
    is_changed = []
    for step_index, item_model in enumerate(model.item_models):
        current_attributes = item_model.attributes
        search = _StepwiseSearch(model, posterior.create_regression(step_index), test_count)
        selected_attributes, reasons = search.select_attributes(current_attributes)
        reason = " ".join(reasons)
        changes += list_changes(model, item_model.step.rows[0], selected_attributes, reason)
        additions = search.test_additions(current_attributes).values()
        min_p_value = min((min(1, test.p_value * test_count) for test in additions), default=np.nan)
        labels = [
            format_attributes(model, attributes) for attributes in (current_attributes, selected_attributes)
        ]
        rows.append((item_model.step.name, *labels, min_p_value, reason))
        explained_variances.append(max((test.explained_variance for test in additions), default=np.nan))
        is_changed.append(selected_attributes != current_attributes)

    headers = ("Item", "Present skills", "Suggested skills", "Adjusted p of a missing skill", "Why")
    plot = Plot(
        "bars",
        "What the best added skill would explain, with the items to change marked",
        "Item",
        "Share of the variance",
        [Series("Best added skill", context.step_names, explained_variances, is_highlighted=is_changed)],
        _MIN_EXPLAINED_VARIANCE,
    )
    notes = list(posterior.notes)
    if any(len(item_model.attributes) > _MAX_ATTRIBUTES for item_model in model.item_models):
        notes.append(f"Items with more than {_MAX_ATTRIBUTES} skills are not tested.")
    return AnalysisResult(
        *summarize_changes("The Wald tests suggest", changes, context.row_count),
        figures=[Statistic("changes", "Suggested changes", len(changes), "count")],
        tables=[ResultTable.from_rows("items", "Items", headers, rows)],
        plots=[plot],
        notes=notes,
        suggestions=changes,
    )
