"""Resolves the fit options that are "auto". `benchmarks/auto_options.py` tests each threshold."""

from typing import Any, NamedTuple

import numpy as np

from skillsight.data import MISSING, Dataset
from skillsight.data.encoding import encode_responses, find_repeated_steps
from skillsight.errors import format_list
from skillsight.estimation.partial_mastery_option import resolve_partial_mastery
from skillsight.estimation.transition_option import find_transition_conflict
from skillsight.model import ITEM_MODELS, Link, StructuralModel
from skillsight.model.attributes import build_attribute_space
from skillsight.model.latent_classes import MAX_PROFILES
from skillsight.model.prior_settings import TESTLET_PRIOR_NAMES, parse_prior_settings, requires_sampler
from skillsight.model.structural import (
    STRUCTURES,
    HigherOrderStructure,
    SaturatedStructure,
    TransitionStructure,
)
from skillsight.options import FitOptions

# With more profiles, EM's sum over all of them is slower than Gibbs sampling of single attributes.
_MAX_EM_PROFILES = 2**12
# With this median number of responses to an item, parameter uncertainty no longer changes classifications.
_MIN_EM_RESPONSES = 500
# The automatic item model needs more responses: on noisy tests it depends on its hierarchical priors.
_MIN_EM_RESPONSES_FOR_AUTO_MODEL = 2_000
# With this many rows for each profile, the saturated structure is as accurate as the higher-order one.
_MIN_ROWS_PER_SATURATED_PROFILE = 100
# With more skills in one item, small samples do not identify the separate main effects.
_MAX_LLM_SKILLS = 4

# EM cannot estimate hyperparameters, so its priors only keep the estimates away from 0 and 1.
_WEAK_EM_PRIORS = {"guess": "beta(2,4)", "slip": "beta(2,6)"}
_TRANSITION_REASON = "transitions, because each skill carries over from quiz to quiz"
# Unlike the gamma prior on the precision, this prior allows a variance of 0.
_TESTLET_PRIOR = {"testlet_sd": "normal(0,1)"}
_STRUCTURE_BY_PRIOR = {name: structure for structure in STRUCTURES.values() for name in structure.prior_names}


class AutoChoice[Value](NamedTuple):
    """`reason` is a phrase that follows "Skillsight chose"."""

    value: Value
    reason: str


def resolve_auto_options(data: Dataset, requested_options: FitOptions) -> tuple[FitOptions, str | None]:
    """The options with no "auto" value, and a sentence that explains the choices."""
    has_partial_mastery, conflict = resolve_partial_mastery(data, requested_options)
    if has_partial_mastery:
        return _resolve_partial_mastery_options(data, requested_options)
    options, reasons = _resolve_binary_options(
        data, requested_options.model_copy(update={"partial_mastery": False})
    )
    if not reasons:
        return options, None
    fallback_text = f"; partial mastery is off, because {conflict}" if conflict else ""
    return options, f"Skillsight chose {', and '.join(reasons)}{fallback_text}."


def _resolve_partial_mastery_options(
    data: Dataset, requested_options: FitOptions
) -> tuple[FitOptions, str | None]:
    option_updates: dict[str, Any] = {
        "model": "flexible",
        "partial_mastery": True,
        "structure": TransitionStructure.name if data.occasions else HigherOrderStructure.name,
    }
    reasons = [_TRANSITION_REASON] if data.occasions and requested_options.structure == "auto" else []
    if requested_options.model == "auto":
        option_updates["priors"] = {"preset": "pooled"} | parse_prior_settings(requested_options.priors)
        reasons.append("partial mastery with a flexible rule, because students can have a skill to a degree")
    if requested_options.engine == "auto":
        option_updates["engine"] = "mcmc"
        reasons.append("Bayesian sampling, which allows for the doubt about each question")
    return requested_options.model_copy(
        update=option_updates
    ), f"Skillsight chose {', and '.join(reasons)}." if reasons else None


def _resolve_binary_options(data: Dataset, requested_options: FitOptions) -> tuple[FitOptions, list[str]]:
    has_auto_model = requested_options.model == "auto"
    profile_count = np.inf
    if "auto" in (requested_options.structure, requested_options.engine):
        attributes = build_attribute_space(
            data.q, requested_options.hierarchy, requested_options.strategies == "kept"
        )
        if (profiles := attributes.enumerate_profiles(MAX_PROFILES)) is not None:
            profile_count = len(profiles)

    option_updates: dict[str, Any] = {}
    reasons = []
    if requested_options.structure == "auto":
        structure = _select_structure(data, requested_options, profile_count)
        option_updates["structure"] = structure.name
        if structure is TransitionStructure:
            reasons.append(_TRANSITION_REASON)
        elif requested_options.covariates:
            reasons.append(f"one general ability that depends on {format_list(requested_options.covariates)}")
        elif structure is HigherOrderStructure and not has_auto_model:
            reasons.append("one general ability to link the skills")
        elif data.occasions:
            conflict = find_transition_conflict(data, requested_options)
            reasons.append(f"general ability instead of transitions to link the quizzes, because {conflict}")
    if has_auto_model:
        option_updates["model"], reason = _select_item_model(
            data, option_updates.get("structure", requested_options.structure)
        )
        reasons.insert(0, reason)
    if requested_options.engine == "auto":
        option_updates["engine"], reason = _select_engine(data, requested_options, profile_count)
        reasons.append(reason)
    options = requested_options.model_copy(update=option_updates)
    if has_auto_model:
        options = options.model_copy(update={"priors": _select_priors(data, options)})
    return options, reasons


def _select_item_model(data: Dataset, structure: str) -> AutoChoice[str | dict[str, str]]:
    q = data.q
    if data.occasions and structure != TransitionStructure.name:
        return AutoChoice(
            _select_longitudinal_item_models(data),
            "a model of growth, because students were tested more than once",
        )
    if q.strategies:
        return AutoChoice(
            "rdina" if q.testlets else "dina", "DINA, because some questions can be solved in several ways"
        )
    if q.testlets:
        return AutoChoice(
            _select_logit_model(np.count_nonzero(q.required_levels, axis=1).max()),
            "a logistic rule with an effect for each testlet, because some questions share a passage",
        )
    return AutoChoice(
        "flexible", "a flexible rule that learns how much it helps to have some of a question's skills"
    )


def _select_logit_model(skill_count: int) -> str:
    return "llm" if skill_count <= _MAX_LLM_SKILLS else "rdina"


def _select_longitudinal_item_models(data: Dataset) -> str | dict[str, str]:
    """Long-DINA is overconfident for compensatory items, so only items with a random effect get a logit."""
    q = data.q
    if q.strategies:
        return "rdina"
    repeated_steps = set(find_repeated_steps(encode_responses(data, occasions=data.occasions)))
    skill_counts = np.count_nonzero(q.required_levels, axis=1)
    max_skill_counts: dict[str, int] = {}
    for step_index, step in enumerate(q.item_steps):
        if step_index in repeated_steps or step.rows[0].testlet is not None:
            max_skill_counts[step.item] = max(max_skill_counts.get(step.item, 0), skill_counts[step_index])
    model_by_item = dict.fromkeys(q.items, "flexible")
    model_by_item |= {
        item: _select_logit_model(skill_count) for item, skill_count in max_skill_counts.items()
    }
    return model_by_item if len(set(model_by_item.values())) > 1 else model_by_item[q.items[0]]


def _select_structure(
    data: Dataset, requested_options: FitOptions, profile_count: float
) -> type[StructuralModel]:
    if data.occasions:
        is_transition = requested_options.model == "auto" and not find_transition_conflict(
            data, requested_options
        )
        return TransitionStructure if is_transition else HigherOrderStructure
    if requested_options.covariates:
        return HigherOrderStructure
    for prior_name in parse_prior_settings(requested_options.priors):
        if prior_name in _STRUCTURE_BY_PRIOR:
            return _STRUCTURE_BY_PRIOR[prior_name]
    if requested_options.model == "auto":
        min_row_count = (
            _MIN_ROWS_PER_SATURATED_PROFILE * profile_count * _count_groups(data, requested_options)
        )
        is_saturated = profile_count == 2 or len(data) >= min_row_count
    else:
        is_saturated = profile_count <= MAX_PROFILES
    return SaturatedStructure if is_saturated else HigherOrderStructure


def _count_groups(data: Dataset, requested_options: FitOptions) -> int:
    return len(set(data.roster.get(requested_options.group or "", [""])))


def _select_engine(data: Dataset, requested_options: FitOptions, profile_count: float) -> AutoChoice[str]:
    if data.occasions and requested_options.structure != SaturatedStructure.name:
        return AutoChoice("mcmc", "Bayesian sampling, which follows each student over time")
    if requested_options.weight is not None:
        return AutoChoice("em", "EM, because only it takes sampling weights")
    if requested_options.starts is not None:
        return AutoChoice("em", "EM, because you set its starts")
    has_sampler_options = (
        requested_options.chains or requested_options.iterations or requested_options.warmup is not None
    )
    if has_sampler_options or requires_sampler(requested_options.priors):
        return AutoChoice("mcmc", "Bayesian sampling, because your settings call for it")
    has_auto_model = requested_options.model == "auto"
    if profile_count > (_MAX_EM_PROFILES if has_auto_model else MAX_PROFILES):
        return AutoChoice(
            "mcmc", "Bayesian sampling, because so many skills are best drawn student by student"
        )
    sequence_count = min(profile_count, MAX_PROFILES) ** len(data.occasions)
    if data.occasions and len(data.latest_rows) < sequence_count * _count_groups(data, requested_options):
        return AutoChoice("mcmc", "Bayesian sampling, because the structure has more shares than students")
    response_count = int(np.median(np.count_nonzero(data.scores != MISSING, axis=0)))
    if response_count >= (_MIN_EM_RESPONSES_FOR_AUTO_MODEL if has_auto_model else _MIN_EM_RESPONSES):
        return AutoChoice(
            "em", f"EM, because about {response_count:,} answers to each question leave little doubt about it"
        )
    return AutoChoice(
        "mcmc", "Bayesian sampling, because at this size the doubt about each question still matters"
    )


def _select_priors(data: Dataset, options: FitOptions) -> dict[str, str] | None:
    """The priors of an automatically chosen item model. The user's settings take precedence."""
    settings = parse_prior_settings(options.priors)
    if "preset" in settings:
        return settings
    if options.engine != "em":
        needs_testlet_prior = data.q.testlets and settings.keys().isdisjoint(TESTLET_PRIOR_NAMES)
        return {"preset": "pooled"} | (_TESTLET_PRIOR if needs_testlet_prior else {}) | settings
    if isinstance(options.model, str) and ITEM_MODELS[options.model].link is Link.LOGIT:
        return settings or None
    return _WEAK_EM_PRIORS | settings
