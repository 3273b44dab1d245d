"""Resolves the fit option `partial_mastery`."""

from skillsight.data import Dataset
from skillsight.errors import InputError, format_list
from skillsight.model.prior_settings import parse_prior_settings
from skillsight.model.priors import PARTIAL_MASTERY_SETTINGS
from skillsight.model.structural import HigherOrderStructure, TransitionStructure
from skillsight.options import FitOptions

_DEFAULT_PRESET = "pooled"


def resolve_partial_mastery(data: Dataset, requested_options: FitOptions) -> tuple[bool, str | None]:
    """Whether the fit has partial mastery, and the conflict that disables it by default, if any.

    Raises InputError if the option `partial_mastery` is True and has a conflict.
    """
    if requested_options.partial_mastery is False or (
        requested_options.partial_mastery is None and requested_options.model != "auto"
    ):
        return False, None
    conflict = find_partial_mastery_conflict(data, requested_options)
    if conflict and requested_options.partial_mastery:
        raise InputError(
            f"Option partial_mastery: it cannot be on, because {conflict}. Turn it off or leave it out."
        )
    return conflict is None, conflict


def find_partial_mastery_conflict(data: Dataset, requested_options: FitOptions) -> str | None:
    """The first feature or option that conflicts with partial mastery, as a clause that follows "because"."""
    settings = parse_prior_settings(requested_options.priors)
    preset = settings.pop("preset", _DEFAULT_PRESET)
    other_priors = [name for name in settings if data.occasions or name not in PARTIAL_MASTERY_SETTINGS]
    is_flexible = requested_options.model in ("auto", "flexible")
    required_structure = TransitionStructure if data.occasions else HigherOrderStructure
    conflicts = [
        (bool(data.q.strategies), "some questions can be solved in several ways"),
        (bool(data.q.testlets), "some questions share a passage"),
        (not is_flexible, "only the models auto and flexible have degrees"),
        (
            requested_options.structure not in ("auto", required_structure.name),
            f"the {requested_options.structure} structure has no degrees"
            + " over occasions" * bool(data.occasions),
        ),
        (requested_options.engine == "em", "EM cannot fit degrees"),
        (requested_options.weight is not None, "sampling weights need EM"),
        (requested_options.starts is not None, "starts belong to EM"),
        (bool(requested_options.covariates), "covariates are defined for skills without degrees"),
        (bool(requested_options.fixed), "fixed values are for skills without degrees"),
        (bool(requested_options.initial_values), "initial values are for skills without degrees"),
        (not requested_options.monotone, "degrees need monotone items"),
        (preset != _DEFAULT_PRESET, f"the {preset} priors are for skills without degrees"),
        (bool(other_priors), f"a prior on {format_list(other_priors)} is for skills without degrees"),
    ]
    return next((cause for is_applicable, cause in conflicts if is_applicable), None)
