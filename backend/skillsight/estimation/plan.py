"""Resolves and validates a fit's options, and builds the inputs of its engine."""

from itertools import compress
from typing import NamedTuple

from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.data.covariates import build_covariates, require_full_rank
from skillsight.data.encoding import EncodedResponses, encode_responses, find_repeated_steps, list_group_names
from skillsight.errors import InputError, format_list
from skillsight.estimation import jags
from skillsight.estimation.auto_options import resolve_auto_options
from skillsight.estimation.transition_option import build_schedule
from skillsight.model import Model, build_model
from skillsight.model.latent_classes import MAX_PROFILES
from skillsight.model.prior_settings import require_unique_priors
from skillsight.model.structural import EMPTY_SCHEDULE, HigherOrderStructure
from skillsight.options import FitOptions

# An item's design enumerates the patterns of its skills and the kept strategies, so its size is exponential.
MAX_KEPT_STRATEGIES = 12
MAX_ITEM_SKILLS_AND_KEPT_STRATEGIES = 18


class FitPlan(NamedTuple):
    """`options` has no "auto" value, and `reason` explains any automatic choices."""

    model: Model
    encoded: EncodedResponses
    options: FitOptions
    reason: str | None


def plan_fit(data: Dataset, requested_options: FitOptions) -> FitPlan:
    """Raises InputError if `requested_options` are incompatible with each other or with `data`."""
    if not isinstance(data, Dataset):
        raise InputError("fit takes the dataset that skillsight.load(responses, q) returns.")
    if not data.scores.size or data.scores.max() == MISSING:
        raise InputError("No student answered any item, so there is nothing to fit.")
    require_unique_priors(requested_options.priors)
    if requested_options.strategies == "kept":
        _validate_kept_strategies(data.q)
    if requested_options.covariates:
        _validate_covariate_options(data, requested_options)
    options, reason = resolve_auto_options(data, requested_options)
    groups = list_group_names(data, options.group)
    covariates = build_covariates(data, options.covariates or ())
    encoded = encode_responses(data, groups, data.occasions, options.group, options.weight, covariates)
    if encoded.covariates is not None:
        require_full_rank(covariates, encoded.covariates, encoded.group)
    repeated_steps = find_repeated_steps(encoded) if data.occasions else ()
    schedule = build_schedule(data) if data.occasions else EMPTY_SCHEDULE
    model = build_model(data.q, options, groups, data.occasions, repeated_steps, schedule, covariates)
    if model.structure.is_longitudinal and model.structure.is_saturated:
        _validate_saturated_occasions(model, encoded)
    if options.engine == "em":
        _validate_em_options(model, options)
    else:
        _validate_sampler_options(options)
    return FitPlan(model, encoded, options, reason)


def _validate_covariate_options(data: Dataset, requested_options: FitOptions) -> None:
    if data.occasions:
        raise InputError(
            "Option covariates: they are defined for one occasion, and these responses have several. "
            "Use the option group, or fit one occasion."
        )
    if requested_options.structure not in ("auto", HigherOrderStructure.name):
        raise InputError(
            f"Option covariates: they predict general ability, which the {requested_options.structure} "
            "structure does not have. Leave the structure on auto."
        )


def _validate_kept_strategies(q: QMatrix) -> None:
    strategy_count = len(q.strategies)
    if strategy_count > MAX_KEPT_STRATEGIES:
        raise InputError(
            f"Option strategies: 'kept' takes at most {MAX_KEPT_STRATEGIES} strategies, and the Q-matrix "
            f"names {strategy_count:,}. Give a strategy the same name on every item, or choose 'shared'."
        )
    max_skill_count = MAX_ITEM_SKILLS_AND_KEPT_STRATEGIES - strategy_count
    for step in q.item_steps:
        skill_levels = {
            (skill, level) for row in step.rows for skill, level in enumerate(row.required_levels) if level
        }
        if len(step.rows) > 1 and len(skill_levels) > max_skill_count:
            raise InputError(
                f"Option strategies: with {strategy_count} kept strategies an item takes at most "
                f"{max_skill_count} skills, and {step.name} has {len(skill_levels)}. "
                "Tag only its main skills, or choose 'shared'."
            )


def _validate_saturated_occasions(model: Model, encoded: EncodedResponses) -> None:
    """Without a response on a skill, that occasion's transitions would be the initial values or the prior."""
    is_required = model.q.required_levels > 0
    for occasion, name in enumerate(model.structure.occasions):
        is_answered = (encoded.responses[encoded.occasion == occasion] != MISSING).any(0)
        if unassessed_skills := list(
            compress(model.q.skills, is_required.any(0) & ~(is_answered @ is_required))
        ):
            raise InputError(
                "Option structure: the saturated structure needs every skill on every occasion, and "
                f"occasion {name} does not assess {format_list(unassessed_skills)}. "
                "Leave the structure on auto."
            )


def _validate_em_options(model: Model, options: FitOptions) -> None:
    if model.structure.is_longitudinal and not model.structure.is_saturated:
        raise InputError(
            f"Over occasions, the {model.structure.name} structure is fitted by a sampler, not by em. "
            "Choose the engine mcmc or jags, or the saturated structure."
        )
    if not model.space.is_enumerable:
        raise InputError(
            f"These {len(model.q.skills)} skills make more than {MAX_PROFILES:,} profiles, too many for em. "
            "Choose the engine mcmc."
        )
    if sampler_options := [name for name in ("chains", "warmup") if getattr(options, name) is not None]:
        raise InputError(
            f"Option {format_list(sampler_options)}: em has none. Choose the engine mcmc, or leave it out."
        )
    for prior in (*model.priors.coefficients, *model.priors.by_name.values()):
        if prior.hyperprior:
            raise InputError("Option priors: hyperpriors need a sampler. Choose the engine mcmc or jags.")
        if not prior.has_mode:
            raise InputError(f"Option priors: {prior} has no mode for em to find. Use shapes of 1 or more.")


def _validate_sampler_options(options: FitOptions) -> None:
    if options.engine == "jags" and (reason := jags.get_unavailable_reason()):
        raise InputError(reason)
    if options.weight is not None:
        raise InputError(
            f"Option weight: sampling weights are defined for em, not {options.engine}. Choose em."
        )
    if options.starts is not None:
        raise InputError(f"Option starts: it belongs to em. For {options.engine}, set chains.")
    if options.iterations is not None and (options.warmup or 0) >= options.iterations:
        raise InputError("Option warmup: iterations counts the warm-up, so it must be the larger of the two.")
