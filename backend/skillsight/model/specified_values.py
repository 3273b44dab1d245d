"""Applies the fit options `fixed` and `initial_values` to the item models."""

from collections.abc import Mapping

import numpy as np

from skillsight.errors import InputError, format_list
from skillsight.model.attributes import AttributeSpace
from skillsight.model.feasibility import find_interior_point
from skillsight.model.measurement import ItemModel, Link, Term
from skillsight.model.measurement.item_model import SpecifiedValues
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.validation import build_unique_mapping

# Native values by keys such as "guess", "guess[Q3]" and "main[Q3, add]".
ValuesOption = Mapping[str, float] | None
_PROBABILITY_NAMES = ("guess", "slip", "partial", "pi_star", "baseline")


def assign_specified_values(
    item_models: tuple[ItemModel, ...],
    attributes: AttributeSpace,
    monotone: bool,
    fixed: ValuesOption,
    initial_values: ValuesOption,
) -> tuple[ItemModel, ...]:
    """Raises InputError for an unknown parameter, or for values that the item's model does not allow."""
    if not fixed and not initial_values:
        return item_models
    keys_by_step = [_list_keys(item_model, attributes) for item_model in item_models]
    fixed_by_step = _resolve_option("fixed", fixed, item_models, keys_by_step)
    initial_by_step = _resolve_option("initial_values", initial_values, item_models, keys_by_step)
    updated_models = []
    for item_model, fixed_values, start_values in zip(
        item_models, fixed_by_step, initial_by_step, strict=True
    ):
        if fixed_values:
            _validate_values("fixed", item_model, monotone, fixed_values)
            _validate_partial_terms(item_model, fixed_values)
        if start_values and fixed_values:
            value_pairs = zip(fixed_values, start_values, strict=True)
            start_values = tuple(
                initial_value if value is None else value for value, initial_value in value_pairs
            )
        if start_values:
            _validate_values("initial_values", item_model, monotone, start_values)
        updated_models.append(
            item_model._replace(fixed_values=fixed_values, initial_values=start_values or fixed_values)
        )
    return tuple(updated_models)


def _list_keys(item_model: ItemModel, attributes: AttributeSpace) -> list[list[str]]:
    """[term] the keys that select the term, from the most specific to the least."""
    step = item_model.step
    return [
        [f"{term.prior_name}[{subscript}]" for subscript in (label, step.name, step.item)] + [term.prior_name]
        for term, label in zip(item_model.design.terms, item_model.list_term_labels(attributes), strict=True)
    ]


def _normalize_key(key: str) -> str:
    """Removes the optional spaces around brackets and commas."""
    name, bracket, subscript = key.strip().removesuffix("]").partition("[")
    return f"{name.strip()}{bracket}{','.join(part.strip() for part in subscript.split(','))}"


def _resolve_option(
    option_name: str,
    values: ValuesOption,
    item_models: tuple[ItemModel, ...],
    keys_by_step: list[list[list[str]]],
) -> list[SpecifiedValues]:
    """The `values` of each item step, converted to the link scale."""
    valid_keys = {
        _normalize_key(key) for keys_by_term in keys_by_step for keys in keys_by_term for key in keys
    }
    for key in values or {}:
        if _normalize_key(key) not in valid_keys:
            raise InputError(
                f"Option {option_name}: {_describe_unknown_key(key, item_models, keys_by_step)}."
            )
    try:
        value_by_key = build_unique_mapping(
            (_normalize_key(key), value) for key, value in (values or {}).items()
        )
    except InputError:
        raise InputError(
            f"Option {option_name}: a parameter is given twice. Keep one of its values."
        ) from None

    def find_coefficient(term: Term, keys: list[str]) -> float | None:
        value = next((value_by_key[key] for key in map(_normalize_key, keys) if key in value_by_key), None)
        if value is None:
            return None
        if term.prior_name in _PROBABILITY_NAMES:
            if not 0 <= value <= 1:
                raise InputError(
                    f"Option {option_name}: {keys[0]} is a probability, so it cannot be {value:g}."
                )
            value = min(max(value, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
        return float(term.from_native(np.array(value)))

    resolved_values = [
        tuple(map(find_coefficient, item_model.design.terms, keys_by_term, strict=True))
        for item_model, keys_by_term in zip(item_models, keys_by_step, strict=True)
    ]
    return [
        specified_values if any(value is not None for value in specified_values) else ()
        for specified_values in resolved_values
    ]


def _describe_unknown_key(
    key: str, item_models: tuple[ItemModel, ...], keys_by_step: list[list[list[str]]]
) -> str:
    subscript = _normalize_key(key).partition("[")[2]
    if not subscript:
        parameter_names = dict.fromkeys(keys[-1] for keys_by_term in keys_by_step for keys in keys_by_term)
        return f"no item has a parameter {key!r}. The items have {format_list(parameter_names)}"
    for item_model, keys_by_term in zip(item_models, keys_by_step, strict=True):
        if subscript.partition(",")[0] in (item_model.step.item, item_model.step.name):
            return (
                f"the {item_model.model_type.title} model has no parameter {key!r}. For that item it has "
                f"{format_list([keys[0] for keys in keys_by_term])}"
            )
    return f"{key!r} names no item of the test"


def _validate_values(
    option_name: str, item_model: ItemModel, monotone: bool, specified_values: SpecifiedValues
) -> None:
    name = item_model.step.name
    if item_model.design.link is Link.MAXIMUM:
        raise InputError(
            f"Option {option_name}: item {name} has a separate slip for each strategy, and such an item "
            "takes no given values. Set strategies to shared or kept."
        )
    if find_interior_point(item_model.design, False, specified_values) is None:
        raise InputError(
            f"Option {option_name}: the values of item {name} imply a probability outside 0 to 1."
        )
    if monotone and find_interior_point(item_model.design, True, specified_values) is None:
        raise InputError(
            f"Option {option_name}: under the values of item {name}, mastering a skill cannot raise the "
            "probability of success. Change them, or turn monotone off."
        )


def _validate_partial_terms(item_model: ItemModel, fixed_values: SpecifiedValues) -> None:
    """A count-based item's prior is on its increments as proportions of 1 − slip − guess."""
    has_fixed_partial = any(value is not None for value in fixed_values[1:-1])
    if item_model.model_type.is_count_based and has_fixed_partial and None in fixed_values:
        raise InputError(
            f"Option fixed: the partial probabilities of item {item_model.step.name} can only be fixed "
            "together with all of its other parameters."
        )
