"""Parses the fit option `priors`: a preset, and priors by parameter and by item."""

import math
import re
from itertools import zip_longest

import numpy as np

from skillsight.errors import InputError, format_list
from skillsight.model.measurement import ItemModel
from skillsight.model.priors import FLAT_PRIORS, PARTIAL_MASTERY_PRIORS, PRESETS, UNIFORM, Prior, Priors
from skillsight.validation import build_unique_mapping

PriorOption = str | dict[str, str] | None

# Alternative priors of a testlet's effect. The presets use the first.
TESTLET_PRIOR_NAMES = ("testlet_precision", "testlet_sd")
_NUMBER_PATTERN = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"


def build_priors(
    option: PriorOption,
    item_models: tuple[ItemModel, ...],
    other_names: list[str],
    is_sampled: bool,
    structural_defaults: dict[str, Prior],
) -> Priors:
    """`other_names` are the priors of the structure and the random effects.

    For a sampler, `structural_defaults` replace the preset's priors of the same names.
    """
    settings = parse_prior_settings(option)
    preset = settings.pop("preset", "flat" if is_sampled else None)
    if preset is not None and preset not in PRESETS:
        raise InputError(f"Option priors: there is no preset {preset!r}. Choose from {format_list(PRESETS)}.")
    by_name = dict(PRESETS[preset]) if preset else {}
    if "temperature" in other_names:
        by_name = dict(PARTIAL_MASTERY_PRIORS)
    if is_sampled:
        by_name |= structural_defaults
    if "testlet_precision" in other_names:
        if settings.keys() >= set(TESTLET_PRIOR_NAMES):
            raise InputError("Option priors: give testlet_precision or testlet_sd, but not both.")
        other_names = [*other_names, "testlet_sd"]
        by_name.pop("testlet_precision" if "testlet_sd" in settings else "testlet_sd", None)
    by_item = {}
    for key, text in settings.items():
        name, item = _split_key(key)
        _require_parameter(name, item, item_models, other_names)
        if item:
            by_item[name, item] = _parse_prior(name, text)
        else:
            by_name[name] = _parse_prior(name, text)
    coefficient_priors = tuple(
        by_item.get((term.kind, item_model.step.item)) or by_name.get(term.prior_name, UNIFORM)
        if value is None
        else Prior("fixed", float(term.to_native(np.array(value))))
        for item_model in item_models
        for term, value in zip_longest(item_model.design.terms, item_model.fixed_values)
    )
    return Priors(coefficient_priors, {name: by_name[name] for name in other_names if name in by_name})


def parse_prior_settings(option: PriorOption) -> dict[str, str]:
    """The text of each setting, under the key "preset", "name" or "name[item]"."""
    return dict(_parse_entries(option))


def require_unique_priors(option: PriorOption) -> None:
    try:
        build_unique_mapping(_parse_entries(option))
    except InputError as error:
        raise InputError(f"Option priors: {error}.") from None


def requires_sampler(option: PriorOption) -> bool:
    """Whether some prior is hierarchical or has no mode."""
    settings = parse_prior_settings(option)
    priors = list(PRESETS.get(settings.pop("preset", ""), {}).values())
    for key, text in settings.items():
        if (name := _split_key(key)[0]) in FLAT_PRIORS:
            priors.append(_parse_prior(name, text))
    return any(prior.hyperprior or not prior.has_mode for prior in priors)


def _parse_entries(option: PriorOption) -> list[tuple[str, str]]:
    if isinstance(option, str):
        entries = (entry.rpartition("=") for entry in option.split(";") if entry.strip())
        pairs = [(key, value.strip().lower()) for key, _, value in entries]
    else:
        pairs = list((option or {}).items())
    return [(_normalize_key(key), value) for key, value in pairs]


def _split_key(key: str) -> tuple[str, str]:
    """The parameter's name, and the item or an empty string."""
    name, _, item = key.strip().removesuffix("]").partition("[")
    return name.strip(), item.strip()


def _normalize_key(key: str) -> str:
    name, item = _split_key(key)
    return f"{name}[{item}]" if item else name or "preset"


def _require_parameter(
    name: str, item: str, item_models: tuple[ItemModel, ...], other_names: list[str]
) -> None:
    """Raises unless `item`, or the whole model if `item` is empty, has a prior called `name`."""
    selected_models = [item_model for item_model in item_models if item in ("", item_model.step.item)]
    if not selected_models:
        raise InputError(f"Option priors: the test has no item {item!r}.")
    term_kinds = dict.fromkeys(
        term.kind for item_model in selected_models for term in item_model.design.terms
    )
    valid_names = [kind for kind in term_kinds if kind in FLAT_PRIORS] + ([] if item else other_names)
    if name not in valid_names:
        type_names = dict.fromkeys(item_model.type_name for item_model in item_models)
        scope = f"item {item}" if item else f"the model {format_list(type_names)}"
        raise InputError(
            f"Option priors: {scope} has no prior for {name!r}. "
            f"It has priors for: {format_list(valid_names, 99) or 'nothing'}."
        )


def _parse_prior(name: str, text: str) -> Prior:
    default = FLAT_PRIORS[name]
    arguments = _NUMBER_PATTERN if default.family == "dirichlet" else f"{_NUMBER_PATTERN},{_NUMBER_PATTERN}"
    if match := re.fullmatch(rf"{default.family}\s*\({arguments}\)", text.strip().lower().replace("−", "-")):
        prior = Prior(default.family, *map(float, match.groups()))  # type: ignore[arg-type]
        if (
            prior.b > 0
            and (prior.a > 0 or prior.family.endswith("normal"))
            and math.isfinite(prior.a + prior.b)
        ):
            return prior
    raise InputError(
        f"Option priors: {text!r} cannot be the prior of {name}. Write it like {default}, "
        "with positive shapes or variance."
    )
