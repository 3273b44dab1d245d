"""Builds a model from a Q-matrix and options, and rejects the combinations that are undefined."""

from typing import Protocol

from skillsight.data import QMatrix
from skillsight.data.covariates import Covariate
from skillsight.errors import InputError, format_list
from skillsight.model.attributes import Hierarchy, build_attribute_space
from skillsight.model.latent_classes import ProfileSpace
from skillsight.model.measurement import ITEM_MODELS, ItemModel, Link, build_item_model
from skillsight.model.model import Model
from skillsight.model.prior_settings import PriorOption, build_priors
from skillsight.model.specified_values import ValuesOption, assign_specified_values
from skillsight.model.structural import (
    EMPTY_SCHEDULE,
    CovariateStructure,
    OccasionSchedule,
    TransitionStructure,
    build_structure,
)

MAX_SEPARATE_STRATEGIES = 5

# One item model for the test, one for each item in order, or one for each item by name.
ItemModelOption = str | list[str] | dict[str, str]


class ModelOptions(Protocol):
    """The fields of `FitOptions` that define a model. None of them may be "auto"."""

    @property
    def model(self) -> ItemModelOption: ...
    @property
    def structure(self) -> str: ...
    @property
    def hierarchy(self) -> Hierarchy | None: ...
    @property
    def strategies(self) -> str: ...
    @property
    def engine(self) -> str: ...
    @property
    def monotone(self) -> bool: ...
    @property
    def partial_mastery(self) -> bool | None: ...
    @property
    def priors(self) -> PriorOption: ...
    @property
    def fixed(self) -> ValuesOption: ...
    @property
    def initial_values(self) -> ValuesOption: ...


def build_model(
    q: QMatrix,
    options: ModelOptions,
    groups: tuple[str, ...] = ("",),
    occasions: tuple[str, ...] = (),
    repeated_steps: tuple[int, ...] = (),
    schedule: OccasionSchedule = EMPTY_SCHEDULE,
    covariates: tuple[Covariate, ...] = (),
) -> Model:
    """`repeated_steps` are the item steps that some student answers on several occasions."""
    attributes = build_attribute_space(q, options.hierarchy, options.strategies == "kept")
    type_names = assign_item_models(options.model, q)
    has_degrees = bool(options.partial_mastery)
    # The transition structure defines its own degrees, on the designs of binary skills.
    is_transition = options.structure == TransitionStructure.name
    has_partial_mastery = has_degrees and not is_transition
    item_models = tuple(
        build_item_model(step, type_names[step.item], q, attributes, options.strategies, has_partial_mastery)
        for step in q.item_steps
    )
    _validate_strategies(item_models, options.strategies)
    item_models = assign_specified_values(
        item_models, attributes, options.monotone, options.fixed, options.initial_values
    )
    space = ProfileSpace(q, attributes, item_models)
    structure = (
        CovariateStructure(space, groups, covariates=covariates)
        if covariates
        else build_structure(options.structure, space, groups, occasions, schedule, has_degrees)
    )
    anchor_candidates = repeated_steps if structure.has_anchor_effects else ()
    anchors = tuple(step_index for step_index in anchor_candidates if item_models[step_index].testlet < 0)
    if not is_transition:
        _validate_random_effects(item_models, anchors)

    is_sampled = options.engine != "em"
    prior_names = list(structure.prior_names)
    if q.testlets and is_sampled:
        prior_names.append("testlet_precision")
    if anchors and not is_transition:
        prior_names.append("anchor_precision")
    if has_partial_mastery:
        prior_names.append("temperature")
    priors = build_priors(options.priors, item_models, prior_names, is_sampled, structure.default_priors)
    return Model(structure, options.monotone, priors, anchors, has_partial_mastery)


def assign_item_models(option: ItemModelOption, q: QMatrix) -> dict[str, str]:
    """The name of each item's model."""
    if isinstance(option, str):
        return dict.fromkeys(q.items, option)
    if isinstance(option, list):
        if len(option) != len(q.items):
            raise InputError(
                f"Option model: {len(option)} models for {len(q.items)} items. Give one for each."
            )
        return dict(zip(q.items, option, strict=True))
    if unknown_items := [item for item in option if item not in q.items]:
        raise InputError(f"Option model: the test has no item {format_list(unknown_items)}.")
    if missing_items := [item for item in q.items if item not in option]:
        raise InputError(
            f"Option model: no model is named for {format_list(missing_items)}. Give one for each item."
        )
    return option


def _validate_strategies(item_models: tuple[ItemModel, ...], strategy_mode: str) -> None:
    multi_strategy_models = [item_model for item_model in item_models if len(item_model.strategies) > 1]
    if strategy_mode != "shared" and not multi_strategy_models:
        raise InputError(
            f"Option strategies: {strategy_mode!r} needs items with several strategies. "
            "Give the Q-matrix a strategy column, with a row for each strategy of an item."
        )
    if strategy_mode != "separate":
        return
    if any(item_model.type_name != "dina" for item_model in multi_strategy_models):
        raise InputError("Option strategies: a separate slip for each strategy is defined for dina only.")
    oversized_steps = [
        item_model.step.name
        for item_model in multi_strategy_models
        if len(item_model.strategies) > MAX_SEPARATE_STRATEGIES
    ]
    if oversized_steps:
        raise InputError(
            f"Option strategies: separate slips take at most {MAX_SEPARATE_STRATEGIES} strategies for "
            f"an item, and there are more for {format_list(oversized_steps)}."
        )


def _validate_random_effects(item_models: tuple[ItemModel, ...], anchors: tuple[int, ...]) -> None:
    for step_index, item_model in enumerate(item_models):
        is_in_testlet = item_model.testlet >= 0
        if item_model.design.link is not Link.LOGIT and (is_in_testlet or step_index in anchors):
            reason = "is in a testlet" if is_in_testlet else "is repeated across occasions"
            logit_models = [name for name, model_type in ITEM_MODELS.items() if model_type.link is Link.LOGIT]
            raise InputError(
                f"Item {item_model.step.name} {reason}, and that effect joins a logit, which "
                f"{item_model.model_type.title} does not have. Choose from {format_list(logit_models)}; "
                "rdina is DINA on that scale."
            )
