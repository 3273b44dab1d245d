import numpy as np
import pytest

from skillsight.errors import InputError
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS
from skillsight.results.rate_intervals import MasteryRate
from skillsight.teaching import check_in, small_groups
from skillsight.teaching.skill_summaries import summarize_skill
from skillsight.teaching.tracker import classify_probabilities


def summarize_probabilities(probabilities):
    """The status masks and summaries of `probabilities` [skill, student], in which NaN is not assessed."""
    summaries = []
    for index, row in enumerate(probabilities):
        mean = None if np.isnan(row).all() else float(np.nanmean(row))
        rate = None if mean is None else MasteryRate(mean, mean - 0.05, mean + 0.05)
        status = classify_probabilities(row, DEFAULT_THRESHOLDS)
        summaries.append(summarize_skill(f"A{index + 1}", np.nan_to_num(row), status, rate))
    return classify_probabilities(probabilities, DEFAULT_THRESHOLDS), summaries


@pytest.mark.parametrize("group_count", [1, 2, 4, 8])
def test_groups_partition_students_and_top_skill_has_largest_group(group_count):
    rng = np.random.default_rng(group_count)
    for _ in range(200):
        shape = (rng.integers(1, 13), rng.integers(1, 40))
        probabilities = rng.beta(rng.uniform(0.1, 1, (shape[0], 1)), 0.2, shape)
        probabilities[rng.random(shape) < 0.1] = np.nan
        status, summaries = summarize_probabilities(probabilities)

        groups = small_groups.assign_teaching_groups(status, summaries, group_count)

        assert (sum(group.is_member.astype(int) for group in groups) == 1).all()
        skill_groups = [group for group in groups if group.skill]
        group_sizes = [group.is_member.sum() for group in skill_groups]
        eligible_skills = [
            skill for skill in small_groups.rank_skills(summaries) if summaries[skill].not_yet_count > 1
        ]
        assert [group.skill for group in skill_groups[:1]] == [
            f"A{skill + 1}" for skill in eligible_skills[:1]
        ]
        assert (
            len(group_sizes) <= group_count
            and group_sizes == sorted(group_sizes, reverse=True)
            and min(group_sizes, default=2) >= 2
        )
        for index, group in enumerate(skill_groups):
            skill = int(group.key) - 1
            is_eligible = status.is_not_yet[skill] | (status.is_unsure[skill] & (index == 0))
            assert is_eligible[group.is_member].all()


@pytest.mark.parametrize(("group_count", "expected_sizes"), [(1, [28]), (2, [14, 14]), (4, [7, 7, 7, 7])])
def test_students_with_several_unmastered_skills_are_distributed_evenly(group_count, expected_sizes):
    status, summaries = summarize_probabilities(np.full((12, 28), 0.05))
    groups = small_groups.assign_teaching_groups(status, summaries, group_count)
    assert [group.is_member.sum() for group in groups] == expected_sizes


def test_group_table_names_the_skill_of_each_student_without_a_skill_group():
    probabilities = np.array(
        [
            [0.1, 0.1, 0.9, 0.7, 0.9, np.nan],
            [0.9, 0.6, 0.1, 0.45, 0.9, np.nan],
        ]
    )
    table = small_groups.build_group_table(
        {}, probabilities, *summarize_probabilities(probabilities), group_count=2
    )
    assert table == {
        "group": ["A1", "A1", "individual", "check", "ready", "no-evidence"],
        "practise": ["A1", "A1", "A2", None, None, None],
        "check_in": [None, "A2", None, "A2", None, None],
    }


def test_revisited_skills_are_the_assessed_ones_with_most_undecided_students():
    probabilities = np.full((5, 21), 0.9)
    probabilities[0, :1] = 0.5
    probabilities[1, :3] = 0.5
    probabilities[2, :2] = 0.5
    probabilities[2, 2:5] = np.nan
    probabilities[3] = np.nan
    probabilities[:, 20] = np.nan
    status, summaries = summarize_probabilities(probabilities)
    assert check_in.select_revisited_skills(summaries, status) == [("A3", 2, 3), ("A2", 3, 0)]


def test_group_count_outside_range_raises_input_error():
    with pytest.raises(InputError, match="group_count is 0"):
        small_groups.assign_teaching_groups(*summarize_probabilities(np.full((1, 3), 0.1)), group_count=0)
