"""An earlier fit's item parameters, in the form that the fit options `fixed` and `initial_values` take."""

from collections.abc import Collection, Mapping
from typing import Any

from skillsight.data import QMatrix
from skillsight.errors import InputError, format_list
from skillsight.model import Model
from skillsight.model.building import assign_item_models
from skillsight.options import FitOptions
from skillsight.results.calibrated_model import CalibratedModel


def list_item_values(calibration: CalibratedModel, items: Collection[str] | None = None) -> dict[str, float]:
    """The estimates of `items`, or of all items, by keys such as "guess[Q3]"."""
    model = calibration.model
    if calibration.options.partial_mastery:
        raise InputError(
            "A fit with partial mastery has no item values that another fit can take. Fit the earlier test "
            "with partial_mastery off, or with a named model."
        )
    if unknown_items := [item for item in items or () if item not in model.q.items]:
        raise InputError(f"The earlier fit has no item {format_list(unknown_items)}.")
    values = {}
    for item_model, record in zip(model.item_models, calibration.summary["items"], strict=True):
        if items is None or item_model.step.item in items:
            names = item_model.list_term_names(model.attributes)
            labels = item_model.list_term_labels(model.attributes)
            for term, name, label in zip(item_model.design.terms, names, labels, strict=True):
                values[f"{term.prior_name}[{label}]"] = record["parameters"][name]
    return values


def link_options(options: FitOptions, q: QMatrix, reference: CalibratedModel) -> FitOptions:
    """`options` for the test `q`, with the items that it has in common with `reference` fixed.

    The model "auto" inherits the reference's item models. A nonmonotone reference disables `monotone`.
    """
    common_items = [item for item in q.items if item in reference.q.items]
    if not common_items:
        raise InputError("The earlier fit has no item in common with this test. Items match by name.")
    values = list_item_values(reference, common_items)
    requirements = _list_requirements(q)
    reference_requirements = _list_requirements(reference.q)
    if changed_items := [item for item in common_items if requirements[item] != reference_requirements[item]]:
        raise InputError(
            f"The earlier fit gives {format_list(changed_items)} other skills than this Q-matrix does. "
            "Tag the common items alike, or give the changed ones new names."
        )
    # `options.fixed` overrides the linked values.
    option_updates: dict[str, Any] = {"fixed": values | (options.fixed or {})}
    if options.model == "auto":
        option_updates["model"] = _extend_item_models(reference.model, q)
    else:
        _require_same_item_models(assign_item_models(options.model, q), reference.model)
    if not reference.model.monotone:
        option_updates["monotone"] = False
    return options.replace(**option_updates)


def _require_same_item_models(type_names: Mapping[str, str], reference: Model) -> None:
    """DINA and DINO, for example, have parameters of the same names and different meanings."""
    for item_model in reference.item_models:
        item = item_model.step.item
        if type_names.get(item, item_model.type_name) != item_model.type_name:
            raise InputError(
                f"Option model: the earlier fit has {item_model.type_name} for {item}, so its values do not "
                f"apply to {type_names[item]}. Give the common items the same model, or leave it on auto."
            )


def _list_requirements(q: QMatrix) -> Mapping[str, set[tuple[Any, ...]]]:
    """By item, each (step, strategy, skill, level) that it requires, independent of skill order."""
    requirements: dict[str, set[tuple[Any, ...]]] = {item: set() for item in q.items}
    for step in q.item_steps:
        for row in step.rows:
            levels = zip(q.skills, row.required_levels, strict=True)
            requirements[step.item] |= {
                (step.step, row.strategy, skill, level) for skill, level in levels if level
            }
    return requirements


def _extend_item_models(reference: Model, q: QMatrix) -> str | dict[str, str]:
    """Assigns the most frequent model of `reference` to new items. "auto" selects "flexible"."""
    name = reference.item_model_name
    if isinstance(name, str):
        return "auto" if name == "flexible" and not (q.strategies or q.testlets) else name
    names = list(name.values())
    modal_type_name = max(names, key=names.count)
    return {item: name.get(item, modal_type_name) for item in q.items}
