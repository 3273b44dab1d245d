"""Queries of the item model registry. Each call reads ITEM_MODELS, so run-time entries are included."""

from skillsight.model import ITEM_MODELS, Link, Model


def list_applicable_types(model: Model) -> list[str]:
    """The keys of ITEM_MODELS that the items of `model` may take, with one name for equivalent models."""
    if model.random_effect_index.max() >= 0:
        return [name for name, model_type in ITEM_MODELS.items() if model_type.link is Link.LOGIT]
    logit_equivalents = {model_type.logit_equivalent for model_type in ITEM_MODELS.values()}
    return [name for name in ITEM_MODELS if name not in logit_equivalents]


def find_saturated_type(model: Model) -> str:
    return next(name for name in list_applicable_types(model) if ITEM_MODELS[name].is_saturated)


def get_type_title(name: str, default: str) -> str:
    """`default` is the title of a `name` that is not in the registry, which is "auto"."""
    return ITEM_MODELS[name].title if name in ITEM_MODELS else default
