"""The current mastery rates of subsets of the students of a longitudinal result."""

import numpy as np

from skillsight.results.diagnosis_building import find_mastery_attributes
from skillsight.results.rate_intervals import MasteryRate, RowSubsets, SkillPosterior, estimate_rate_intervals
from skillsight.results.scoring_result import ScoringResult


def estimate_current_rates(result: ScoringResult, subsets: RowSubsets) -> np.ndarray:
    """[subset, skill, field of MasteryRate] among the assessed students. `subsets` indexes students.

    If `result.current` has no joint draws, the draws of each student's last assessed row are used.
    """
    data = result.data
    current_mastery = result.current
    assert current_mastery is not None
    student_indices = np.arange(len(current_mastery.mastery))
    row_indices = np.zeros((len(student_indices), len(data.occasions)), int)
    row_indices[data.student_index, data.occasion_index] = np.arange(len(data))
    rates = np.full((subsets.subset_count, len(data.q.skills), len(MasteryRate._fields)), np.nan)
    for skill_index, attribute_index in find_mastery_attributes(result.model).items():
        assessed_rows = row_indices[student_indices, current_mastery.last_assessed[:, skill_index]]
        joint_draws = None
        if current_mastery.joint_draws is not None:
            joint_draws = current_mastery.joint_draws[:, skill_index]
        elif result.joint_draws is not None:
            joint_draws = result.joint_draws[assessed_rows, attribute_index]
        posterior = SkillPosterior(
            probabilities=current_mastery.mastery[:, skill_index],
            is_assessed=current_mastery.is_assessed[:, skill_index],
            is_unidentified=~result.diagnosis.is_identified[assessed_rows, skill_index]
            & (joint_draws is None),
            rate_error=result.calibration.summary["share_errors"][data.q.skills[skill_index]],
            joint_draws=joint_draws,
        )
        rates[:, skill_index] = estimate_rate_intervals(posterior, subsets)
    return rates
