"""The success probability of each item's latent groups, with 95% intervals."""

import numpy as np

from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.derivatives import compute_probability_jacobian
from skillsight.evaluation.expected_counts import compute_latent_group_proportions
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.model import ItemModel, Model
from skillsight.model.attributes import STRATEGY, enumerate_bit_patterns
from skillsight.results.result import Result

_MAX_DRAWS = 2000


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    model = result.model
    context = build_point_context(result)
    probabilities, lower, upper = _compute_intervals(result)
    labels = [label for item_model in model.item_models for label in _list_group_labels(model, item_model)]
    series = [
        Series(name, labels[group_slice], probabilities[group_slice], lower[group_slice], upper[group_slice])
        for name, group_slice in zip(context.step_names, model.latent_group_slices, strict=True)
    ]
    columns = {
        "Item": np.repeat(context.step_names, np.diff(model.latent_group_offsets)),
        "Skills held": labels,
        "Share of students": compute_latent_group_proportions(context),
        "Success": probabilities,
        "Low": lower,
        "High": upper,
    }
    offsets = model.latent_group_offsets[:-1]
    full_mastery_groups = offsets + [item_model.design.full_mastery_group for item_model in model.item_models]
    no_mastery_mean = probabilities[offsets].mean()
    full_mastery_mean = probabilities[full_mastery_groups].mean()
    notes = []
    if model.random_effect_index.max() >= 0:
        notes.append("The chances are for a student whose testlet and anchor effects are 0.")
    plot = Plot(
        "bars",
        "Success by the skills held",
        "Skills held",
        "Chance of success",
        series,
        selector_label="Item",
    )
    return AnalysisResult(
        f"On average, students succeed {no_mastery_mean:.0%} of the time with none of an item's skills "
        f"and {full_mastery_mean:.0%} with all.",
        figures=[
            Statistic("with_none", "Mean success with no skill", no_mastery_mean, "share"),
            Statistic("with_all", "Mean success with every skill", full_mastery_mean, "share"),
        ],
        tables=[ResultTable("groups", "Success by skill group", columns)],
        plots=[plot],
        notes=notes,
    )


def _compute_intervals(result: Result) -> np.ndarray:
    """The estimate, lower and upper bound [3, latent_group], from the draws or by the delta method."""
    model = result.model
    if (draws := result.estimate.draws) is not None:
        probability_draws = model.compute_success_probabilities(
            draws.pool_chains().thin(_MAX_DRAWS).coefficients
        )
        return np.vstack([probability_draws.mean(0), np.quantile(probability_draws, [0.025, 0.975], axis=0)])
    coefficients = result.estimate.point.coefficients
    probabilities = model.compute_success_probabilities(coefficients)
    variances = []
    for item_model, group_slice, terms in zip(
        model.item_models, model.latent_group_slices, model.coefficient_slices, strict=True
    ):
        jacobian = compute_probability_jacobian(item_model, coefficients[terms], probabilities[group_slice])
        variances.append(((jacobian @ result.covariance[terms, terms]) * jacobian).sum(1))
    margin = 1.96 * np.sqrt(np.concatenate(variances).clip(0))
    return np.clip([probabilities, probabilities - margin, probabilities + margin], 0, 1)


def _list_group_labels(model: Model, item_model: ItemModel) -> list[str]:
    """[latent_group] a description of the skills that its students have mastered."""
    attributes = [
        attribute for attribute in item_model.attributes if model.attributes.skill[attribute] != STRATEGY
    ]
    bits = enumerate_bit_patterns(len(item_model.attributes))[:, : len(attributes)]
    labels = []
    for latent_group in range(len(item_model.design.matrix)):
        patterns = bits[item_model.design.latent_group_by_pattern == latent_group]
        mastered_counts = patterns.sum(1)
        if len(item_model.strategies) > 1 and latent_group == 0:
            labels.append("no whole strategy")
        elif len(item_model.strategies) > 1:
            strategies = [
                name
                for required_attributes, name in item_model.strategies.items()
                if patterns[:, np.isin(attributes, required_attributes)].all()
            ]
            labels.append(f"strategy {', '.join(strategies)}" if strategies else "a strategy")
        elif len(patterns) == 1:
            names = [model.attributes.names[attribute] for attribute in np.compress(patterns[0], attributes)]
            labels.append(" + ".join(names) or "none")
        elif mastered_counts.min() == mastered_counts.max():
            labels.append(f"{mastered_counts[0]} of {len(attributes)}")
        else:
            labels.append("not all" if latent_group == 0 else "at least one")
    return labels
