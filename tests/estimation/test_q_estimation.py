"""`estimate_q`, from responses alone and from a draft."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pandas
import pytest

import skillsight
from skillsight import InputError
from skillsight.data import MISSING
from tests.support.q_estimation import compute_entry_accuracy
from tests.support.shared_data import load_dataset
from tests.support.simulated_data import DESIGNS, simulate_dataset

SHORT_RUN = {"starts": 2, "iterations": 60}


@pytest.fixture(scope="module")
def data():
    return simulate_dataset(DESIGNS["DINA"], 600, seed=1, item_count=15, skill_count=3)[0]


def build_draft_frame(data):
    items = pandas.Index(data.q.items, name="item")
    return pandas.DataFrame(data.q.required_levels, items, ["add", "carry", "borrow"], dtype=float)


@pytest.mark.parametrize(
    ("design", "item_model"), [("DINA", "dina"), ("additive", "acdm"), ("either-or", "dino")]
)
def test_entries_and_item_models_are_recovered(design, item_model):
    data = simulate_dataset(DESIGNS[design], 1000, seed=2, item_count=30, skill_count=5)[0]
    estimate = skillsight.estimate_q(data.scores, skills=5)
    assert compute_entry_accuracy(estimate.entries, data.q.required_levels) >= 0.95
    assert list(estimate.item_models.values())[10:].count(item_model) >= 17
    assert estimate.probabilities.shape == (30, 5)
    assert not estimate.too_few_students


def test_a_named_model_applies_to_every_item(data):
    estimate = skillsight.estimate_q(data, 3, model="acdm", **SHORT_RUN)
    assert {estimate.item_models[item] for item in np.array(estimate.items)[estimate.entries.sum(1) > 1]} == {
        "acdm"
    }


def test_skill_count_is_selected_with_missing_responses(data):
    is_missing = np.random.default_rng(0).random(data.scores.shape) < 0.15
    estimate = skillsight.estimate_q(np.where(is_missing, np.nan, data.scores), skills=range(1, 6))
    table = estimate.to_frame("skill_counts").set_index("skills")
    assert list(table.index) == [1, 2, 3, 4, 5]
    assert table.bic.idxmin() == len(estimate.skills) == 3
    assert compute_entry_accuracy(estimate.entries, data.q.required_levels) >= 0.93


def test_the_estimate_of_fraction20_has_a_lower_bic_than_the_experts_q_matrix():
    data = load_dataset("fraction20")
    estimated_data = replace(data, q=skillsight.estimate_q(data, skills=4).q)
    estimated_bic, expert_bic = (
        skillsight.fit(dataset, model="dina", engine="em", starts=1).summary()["fit"]["bic"]
        for dataset in (estimated_data, data)
    )
    assert estimated_bic < expert_bic


def test_estimate_is_deterministic_picklable_and_usable_in_fit(data):
    estimate = skillsight.estimate_q(data.scores, 3, **SHORT_RUN)
    repeated_estimate = pickle.loads(pickle.dumps(skillsight.estimate_q(data.scores, 3, **SHORT_RUN)))
    assert repeated_estimate.to_dict() == estimate.to_dict()
    for q in (estimate.q, estimate.entries, estimate.to_frame()):
        np.testing.assert_array_equal(skillsight.load(data.scores, q).q.required_levels, estimate.entries)
    result = skillsight.fit(skillsight.load(data.scores, estimate.q), model=estimate.item_models, engine="em")
    assert result.summary()["fit"]["converged"]


@pytest.mark.parametrize("source_type", ["frame", "array", "file"])
def test_unknown_entries_are_estimated_and_specified_entries_are_fixed(data, source_type):
    draft = build_draft_frame(data)
    draft.iloc[0, 1] = 1
    expected_entries = draft.to_numpy().copy()
    draft.iloc[6:12] = np.nan
    sources = {
        "frame": draft.iloc[:-1][::-1],
        "array": draft.to_numpy(),
        "file": io.StringIO(draft.to_csv(na_rep="?", float_format="%d").replace(",0", ",")),
    }
    estimate = skillsight.estimate_q(data, draft=sources[source_type], **SHORT_RUN)
    assert estimate.skills == (("A1", "A2", "A3") if source_type == "array" else tuple(draft.columns))
    np.testing.assert_array_equal(estimate.probabilities[:6], expected_entries[:6])
    assert (estimate.entries != expected_entries).sum() <= 1


def test_a_complete_draft_is_corrected(data):
    draft = build_draft_frame(data)
    draft.iloc[0] = [0, 1, 0]
    estimate = skillsight.estimate_q(data, draft=draft, **SHORT_RUN)
    np.testing.assert_array_equal(estimate.entries[:6], data.q.required_levels[:6])
    assert "marks no entry as unsure" in estimate.notices[-1]


def test_skill_missing_from_draft_is_recovered(data):
    draft = build_draft_frame(data).drop(columns="carry")
    estimate = skillsight.estimate_q(data, 3, draft=draft)
    assert estimate.skills == ("add", "borrow", "Skill 3")
    assert (estimate.entries[:, 2] != data.q.required_levels[:, 1]).sum() <= 1


@pytest.mark.parametrize("student_count", [1, 25])
def test_small_sample_sets_too_few_students(data, student_count):
    estimate = skillsight.estimate_q(data.take(np.arange(student_count)), range(1, 4), **SHORT_RUN)
    assert estimate.too_few_students
    assert f"too few students to trust this: a typical question was answered by {student_count} " in repr(
        estimate
    )
    assert estimate.entries.any(0).all() and estimate.entries.any(1).all()


def test_uninformative_and_unlinked_items_are_reported(data):
    scores = data.scores.copy()
    scores[:, 0] = 1
    scores[:300, 1:8] = scores[300:, 8:] = MISSING
    notices = " ".join(skillsight.estimate_q(replace(data, scores=scores), 2, **SHORT_RUN).notices)
    assert f"say nothing of the skills of {data.q.items[0]}," in notices
    assert "sets that no student has in common" in notices


def test_occasions_without_common_items_are_joined_by_student(data):
    scores = np.vstack([data.scores, data.scores])
    scores[:600, 8:] = scores[600:, :8] = MISSING
    occasions = {"occasions": ("1", "2"), "occasion": np.repeat([0, 1], 600)}
    split_data = replace(data, students=data.students * 2, scores=scores, **occasions)
    estimate, expected = (skillsight.estimate_q(dataset, 3, **SHORT_RUN) for dataset in (split_data, data))
    np.testing.assert_array_equal(estimate.probabilities, expected.probabilities)
    assert "read as one test" in estimate.notices[-1]


def test_names_are_escaped_in_html(data):
    draft = build_draft_frame(data).rename(columns={"add": "<b>add"})
    assert "&lt;b&gt;add" in skillsight.estimate_q(data, draft=draft, **SHORT_RUN)._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skills": 0}, "Option skills: give a number of at least 1"),
        ({"skills": range(2, 10**12)}, "Option skills: give a number of at most 12"),
        ({"skills": []}, "Option skills"),
        ({"skills": "many"}, "Option skills: give a whole number"),
        ({"skills": 8}, "at least 16 items"),
        ({"confidence": 0.8}, "there is no draft"),
        ({"draft": np.ones((15, 3)), "skills": 2}, "already has 3 skills"),
        ({"draft": np.ones((15, 3)), "confidence": 1}, "nothing to estimate"),
        ({"draft": np.ones((15, 13))}, "up to 12"),
        ({"draft": np.full((15, 2), 2)}, "levels, steps or strategies"),
        ({"draft": [[0, 0]] + [[1, "?"]] * 14}, "no skill"),
        ({"draft": {"item": ["other", "unknown"], "add": [1, "?"]}}, "other and unknown"),
        ({"missing": 9}, "takes no reading options"),
    ],
)
def test_invalid_options_are_rejected(data, options, message):
    with pytest.raises(InputError, match=message):
        skillsight.estimate_q(data, **options)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [((400, 301), {}, "up to 300"), ((400, 100), {"skills": 12, "starts": 1000}, "the limit is 60")],
)
def test_limits_are_checked_before_the_search_starts(shape, options, message):
    scores = np.random.default_rng(0).integers(2, size=shape)
    with pytest.raises(InputError, match=message):
        skillsight.estimate_q(scores, progress=lambda *_: pytest.fail("the search started"), **options)
