"""Rejects a fit whose estimated memory exceeds a limit, and suggests options within the limit."""

from contextlib import suppress
from typing import Any

from skillsight.data import Dataset
from skillsight.errors import InputError
from skillsight.estimation.cost import estimate_cost
from skillsight.estimation.plan import FitPlan, plan_fit

# The options that change the model come last.
_CANDIDATE_CHANGES: tuple[dict[str, Any], ...] = (
    {"engine": "mcmc"},
    {"chains": 2},
    {"engine": "em"},
    {"structure": "higher-order"},
    {"structure": "higher-order", "engine": "mcmc"},
    {"structure": "higher-order", "engine": "mcmc", "chains": 2},
)


def require_memory(data: Dataset, plan: FitPlan, limit_bytes: int) -> None:
    required_bytes = estimate_cost(plan).bytes
    if required_bytes > limit_bytes:
        raise InputError(
            f"This fit would need about {required_bytes >> 20:,} MB of memory, and the limit here is "
            f"{limit_bytes >> 20:,} MB. {_suggest_options(data, plan, limit_bytes)}"
        )


def _suggest_options(data: Dataset, plan: FitPlan, limit_bytes: int) -> str:
    for candidate in _CANDIDATE_CHANGES:
        option_updates = {
            name: value for name, value in candidate.items() if getattr(plan.options, name) != value
        }
        if not option_updates:
            continue
        with suppress(InputError):  # The candidate is incompatible with the data or the other options.
            required_bytes = estimate_cost(plan_fit(data, plan.options.replace(**option_updates))).bytes
            if required_bytes <= limit_bytes:
                option_text = " and ".join(f"{name}={value}" for name, value in option_updates.items())
                return f"With {option_text} it would need about {required_bytes >> 20:,} MB."
    return "Use fewer students, items or skills, or rule out profiles with the option hierarchy."
