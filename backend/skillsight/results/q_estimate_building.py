"""Selects the skill count by BIC, rounds the probabilities to entries, and builds reliability notices."""

from collections.abc import Sequence

import numpy as np

from skillsight.data import MISSING
from skillsight.errors import format_list
from skillsight.estimation.q_matrix.plan import QPlan, QPosterior
from skillsight.formatting import format_count, format_percent
from skillsight.numerics.lazy_scipy import scipy
from skillsight.results.q_estimate import QEstimate, SkillCountFit

# The minimum median response count per item, for each skill that no draft defines.
STUDENTS_PER_SKILL = 100
_MIN_EXPECTED_ACCURACY = 0.9
# The Monte Carlo error of a difference in BIC is about half of this.
_MIN_DECISIVE_BIC_GAP = 10.0


def build_q_estimate(plan: QPlan, posteriors: Sequence[QPosterior], notices: Sequence[str]) -> QEstimate:
    """`posteriors` has an element for each of `plan.skill_counts`."""
    bic_gaps = np.array([posterior.bic for posterior in posteriors])
    bic_gaps -= bic_gaps.min()
    weights = np.exp(-bic_gaps / 2) / np.exp(-bic_gaps / 2).sum()
    best_posterior = posteriors[int(bic_gaps.argmin())]
    probabilities = best_posterior.probabilities
    skill_count = probabilities.shape[1]
    prior = plan.prior[:, :skill_count]

    entries = probabilities > 0.5
    entries[np.arange(len(entries)), probabilities.argmax(1)] = True
    new_skill_indices = np.flatnonzero(np.isnan(prior).all(0))
    entries[probabilities.argmax(0)[new_skill_indices], new_skill_indices] = True
    accuracies = np.where(entries, probabilities, 1 - probabilities)[(prior != 0) & (prior != 1)]
    expected_accuracy = float(accuracies.mean()) if accuracies.size else 1.0

    # Selecting a skill count requires a sample large enough to detect one more skill.
    tested_skill_count = len(new_skill_indices) + (skill_count < plan.skill_counts[-1])
    sample_notice = _build_sample_size_notice(plan, tested_skill_count, expected_accuracy)
    return QEstimate(
        items=plan.items,
        skills=plan.skills[:skill_count],
        entries=entries.astype(int),
        probabilities=probabilities,
        item_models=dict(zip(plan.items, best_posterior.item_models, strict=True)),
        skill_counts=tuple(
            SkillCountFit(
                candidate_count, posterior.deviance, posterior.parameter_count, posterior.bic, weight
            )
            for candidate_count, posterior, weight in zip(
                plan.skill_counts, posteriors, weights.tolist(), strict=True
            )
        ),
        student_count=plan.student_count,
        expected_accuracy=expected_accuracy,
        too_few_students=bool(sample_notice),
        notices=(
            *filter(None, [sample_notice]),
            *_list_skill_count_notices(plan, skill_count, bic_gaps),
            *_list_item_notices(plan),
            *plan.notices,
            *notices,
        ),
    )


def _build_sample_size_notice(plan: QPlan, skill_count: int, expected_accuracy: float) -> str | None:
    response_count = min(int(np.median((plan.responses != MISSING).sum(0))), plan.student_count)
    min_response_count = STUDENTS_PER_SKILL * max(skill_count, 1)
    if response_count < min_response_count:
        reason = (
            f"a typical question was answered by {format_count(response_count, 'student')}, "
            f"and this estimate takes about {min_response_count:,}"
        )
    elif expected_accuracy < _MIN_EXPECTED_ACCURACY:
        reason = (
            f"about {format_percent(1 - expected_accuracy)} of the estimated ticks and blanks may be wrong"
        )
    else:
        return None
    return f"There are too few students to trust this: {reason}. Treat it as a guess, or add more classes."


def _list_skill_count_notices(plan: QPlan, skill_count: int, bic_gaps: np.ndarray) -> list[str]:
    notices = []
    tied_skill_counts = np.array(plan.skill_counts)[bic_gaps < _MIN_DECISIVE_BIC_GAP]
    if len(tied_skill_counts) > 1:
        notices.append(
            f"The number of skills is unsure: {format_list(tied_skill_counts)} fit about equally well."
        )
    if plan.skill_counts[0] < skill_count == plan.skill_counts[-1]:
        notices.append(f"No more than {skill_count} skills were tried, and more might fit better.")
    return notices


def _list_item_notices(plan: QPlan) -> list[str]:
    notices = []
    is_constant = ~((plan.responses == 0).any(0) & (plan.responses == 1).any(0))
    if is_constant.any():
        notices.append(
            f"The answers say nothing of the skills of {format_list(np.array(plan.items)[is_constant])}, "
            "as nobody was right or nobody was wrong."
        )
    is_observed = (plan.responses[:, ~is_constant] != MISSING).astype(np.float32)
    if scipy.sparse.csgraph.connected_components(is_observed.T @ is_observed)[0] > 1:
        notices.append(
            "The questions fall into sets that no student has in common, so a skill in one set need not be "
            "the same skill in another."
        )
    return notices
