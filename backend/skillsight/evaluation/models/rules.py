"""Selects a reduced model for each item by Wald tests against the saturated model."""

from collections import Counter

import numpy as np
from scipy.linalg import block_diag, null_space

from skillsight import inference
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.derivatives import compute_probability_jacobian
from skillsight.evaluation.item_model_types import find_saturated_type, list_applicable_types
from skillsight.evaluation.point_estimate import PointEstimateContext, build_point_context
from skillsight.evaluation.refit import (
    get_compatible_overrides,
    group_steps_by_item,
    map_latent_groups,
    refit_saturated,
)
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
    WaldTest,
    compute_wald_test,
)
from skillsight.formatting import format_count
from skillsight.model import ITEM_MODELS
from skillsight.model.measurement import build_item_model
from skillsight.results.result import Result

MIN_STUDENTS = 100


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    _require_testable(context)
    context, notes = refit_saturated(result, context)
    model = context.model
    saturated_type = find_saturated_type(result.model)
    reduced_types = [
        name
        for name in list_applicable_types(result.model)
        if not (ITEM_MODELS[name].is_saturated or ITEM_MODELS[name].is_count_based)
    ]
    type_by_item = {item_model.step.item: item_model.type_name for item_model in model.item_models}
    multi_attribute_items = {
        item_model.step.item for item_model in model.item_models if len(item_model.attributes) > 1
    }
    tested_items = [
        item
        for item, name in type_by_item.items()
        if name == saturated_type and item in multi_attribute_items
    ]
    if not tested_items:
        raise UndefinedStatisticError(
            f"No item needs from 2 to {ITEM_MODELS[saturated_type].max_skills} skills, and with one skill "
            "every rule is the same."
        )

    covariance = inference.compute_covariance(model, context.point, context.encoded)
    steps_by_item = group_steps_by_item(model)
    p_values: dict[str, list[float]] = {ITEM_MODELS[name].title: [] for name in reduced_types}
    for item in tested_items:
        retained_models = []
        for name in reduced_types:
            test = _test_reduced_model(context, covariance, steps_by_item[item], name)
            p_values[ITEM_MODELS[name].title].append(test.p_value)
            if test.p_value > SIGNIFICANCE_LEVEL:
                retained_models.append((test.df, test.p_value, name))
        if retained_models:
            *_, type_by_item[item] = max(retained_models)

    selected_titles = [ITEM_MODELS[type_by_item[item]].title for item in tested_items]
    title_counts = Counter(selected_titles)
    saturated_title = ITEM_MODELS[saturated_type].title
    simplified_count = len(tested_items) - title_counts[saturated_title]
    breakdown = ", ".join(f"{title} {count}" for title, count in title_counts.most_common())
    columns = {"Item": tested_items, "Rule": selected_titles, **p_values}
    series = [
        Series(title, tested_items, values, is_highlighted=np.equal(selected_titles, title))
        for title, values in p_values.items()
    ]
    plot_title = "Wald tests, with the chosen rules marked"
    return AnalysisResult(
        f"A simpler rule than {saturated_title} will do for {simplified_count} of "
        f"{format_count(len(tested_items), 'item')} with several skills ({breakdown}).",
        figures=[Statistic("simplified", "Items with a simpler rule", simplified_count, "count")],
        tables=[ResultTable("items", "The chosen rule, and each rule's p-value", columns, list(p_values))],
        plots=[Plot("dots", plot_title, "Item", "p-value", series, SIGNIFICANCE_LEVEL)],
        notes=[
            *notes,
            "Of the rules that are not rejected, the one with fewest parameters is chosen, "
            "then the largest p.",
        ],
        refit=get_compatible_overrides(result, model=type_by_item),
    )


def _require_testable(context: PointEstimateContext) -> None:
    if context.model.q.strategies:
        raise UndefinedStatisticError(
            "Several strategies are defined for DINA alone, so there is no other rule to choose."
        )
    context.require_enumerable("A Wald test of the rules")
    if context.row_count < MIN_STUDENTS:
        raise UndefinedStatisticError(
            f"Wald tests need at least {MIN_STUDENTS} students. The flexible rule suits a small class."
        )


def _test_reduced_model(
    context: PointEstimateContext, covariance: np.ndarray, step_indices: list[int], type_name: str
) -> WaldTest:
    """Tests that each step's linear predictors lie in the column space of the design of `type_name`."""
    model = context.model
    differences = []
    jacobians = []
    for step_index in step_indices:
        saturated_model = model.item_models[step_index]
        reduced_model = build_item_model(saturated_model.step, type_name, model.q, model.attributes, "shared")
        contrasts = null_space(
            reduced_model.design.matrix[map_latent_groups(saturated_model, reduced_model)].T
        ).T
        coefficients = context.point.coefficients[model.coefficient_slices[step_index]]
        probabilities = saturated_model.design.link.compute_probabilities(
            saturated_model.design.matrix, coefficients
        )
        # The delta method fails for the logit and log links near 0 and 1.
        clipped_probabilities = probabilities.clip(0.005, 0.995)
        link = reduced_model.design.link
        differences.append(contrasts @ link.apply(clipped_probabilities))
        jacobian = compute_probability_jacobian(saturated_model, coefficients, probabilities)
        jacobians.append(
            contrasts @ (jacobian / link.compute_inverse_derivative(clipped_probabilities)[:, None])
        )
    terms = slice(model.coefficient_offsets[step_indices[0]], model.coefficient_offsets[step_indices[-1] + 1])
    jacobian = block_diag(*jacobians)
    return compute_wald_test(np.concatenate(differences), jacobian @ covariance[terms, terms] @ jacobian.T)
