"""Whether one model is a special case of another, which a likelihood ratio test requires."""

import hashlib
from itertools import zip_longest

from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.item_model_types import find_saturated_type
from skillsight.model import ITEM_MODELS
from skillsight.model.structural import STRUCTURES, SaturatedStructure
from skillsight.results.result import Result


def build_model_signature(result: Result) -> JsonObject:
    """The properties that `is_nested` reads. The key "frame" is a digest of those that must be equal."""
    model = result.model
    options = result.options
    # Every item model is saturated for an item with a single attribute.
    saturated_type = find_saturated_type(model)
    invariant_properties: tuple[object, ...] = (model.q, options.strategies, options.weight)
    if model.structure.is_longitudinal:
        # The structures over occasions differ in their anchor effects, so none is nested in another.
        invariant_properties += (model.structure.name,)
    return {
        "frame": hashlib.sha256(repr(invariant_properties).encode()).hexdigest(),
        "rules": [
            item_model.type_name if len(item_model.attributes) > 1 else saturated_type
            for item_model in model.item_models
        ],
        "structure": model.structure.name,
        "prerequisites": model.attributes.prerequisite_pairs,
        "group": options.group,
        "monotone": model.monotone,
        "covariates": [name for covariate in model.covariates for name in covariate.effect_names],
        "fixed": [
            [item.type_name, *item.fixed_values] if item.fixed_values else [] for item in model.item_models
        ],
    }


def is_nested(restricted: JsonObject, general: JsonObject) -> bool:
    """Both arguments are model signatures."""
    return (
        restricted["frame"] == general["frame"]
        and _is_structure_nested(restricted, general)
        and restricted["group"] in (None, general["group"])
        and set(restricted["covariates"]) <= set(general["covariates"])
        and all(map(_has_fixed_values, restricted["fixed"], general["fixed"], strict=True))
        and restricted["monotone"] >= general["monotone"]
        and all(map(_is_item_model_nested, restricted["rules"], general["rules"], strict=True))
    )


def _has_fixed_values(restricted: list[object], general: list[object]) -> bool:
    """Whether an item of the restricted model has every value that is fixed in the general one."""
    return all(value is None or value == other for value, other in zip_longest(general, restricted))


def _is_structure_nested(restricted: JsonObject, general: JsonObject) -> bool:
    # Only in the saturated structure is an additional prerequisite a restriction of the parameters.
    if general["structure"] == SaturatedStructure.name:
        return all(pair in restricted["prerequisites"] for pair in general["prerequisites"])
    names = list(STRUCTURES)
    has_same_prerequisites = restricted["prerequisites"] == general["prerequisites"]
    structures = restricted["structure"], general["structure"]
    return has_same_prerequisites and (
        structures[0] == structures[1] or names.index(structures[0]) < names.index(structures[1])
    )


def _is_item_model_nested(restricted: str, general: str) -> bool:
    return ITEM_MODELS[general].is_saturated or general in (restricted, *ITEM_MODELS[restricted].nested_in)
