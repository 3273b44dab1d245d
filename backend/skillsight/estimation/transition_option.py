"""Decides whether a fit over occasions uses the transition structure, and derives its schedule."""

import numpy as np

from skillsight.data import MISSING, Dataset
from skillsight.errors import format_list
from skillsight.model.prior_settings import parse_prior_settings
from skillsight.model.structural import OccasionSchedule
from skillsight.options import FitOptions

_FLEXIBLE_SETTINGS = ("preset", "guess", "slip")


def find_transition_conflict(data: Dataset, requested_options: FitOptions) -> str | None:
    """The conflict for which the structure "auto" selects Long-DINA, as a clause that follows "because"."""
    prior_names = (key.partition("[")[0] for key in parse_prior_settings(requested_options.priors))
    conflicting_priors = [name for name in prior_names if name not in _FLEXIBLE_SETTINGS]
    conflicts = [
        (bool(data.q.testlets), "some questions share a passage"),
        (requested_options.strategies == "kept", "students keep to one strategy"),
        (
            bool(conflicting_priors),
            f"a prior on {format_list(conflicting_priors)} belongs to the higher-order structure",
        ),
    ]
    return next((cause for is_applicable, cause in conflicts if is_applicable), None)


def build_schedule(data: Dataset) -> OccasionSchedule:
    occasion_count = len(data.occasions)
    is_answered = [
        (data.responses[data.occasion == occasion_index] != MISSING).any(0)
        for occasion_index in range(occasion_count)
    ]
    is_assessed = np.array(is_answered) @ (data.q.required_levels > 0)
    first_occasion_indices = np.where(is_assessed.any(0), is_assessed.argmax(0), occasion_count - 1)
    return OccasionSchedule(tuple(first_occasion_indices.tolist()), data.occasion_dates)
