"""`to_frame` gives every table, with IDs that join back onto the user's frame."""

from uuid import UUID

import numpy as np
import pandas
import pytest

import skillsight
from skillsight.results import profile_posterior
from tests.notebook.conftest import EM_OPTIONS, Q


@pytest.mark.parametrize("name", ["em", "saturated occasions", "higher-order"])
def test_every_listed_table_is_a_frame_with_rows(results, name):
    result = results[name]
    for table in result.list_tables():
        assert len(result.to_frame(table)), table
    assert result.to_frame("items")["guess"].tolist() == [item["guess"] for item in result.summary()["items"]]


def test_an_unknown_table_lists_the_tables(results):
    with pytest.raises(skillsight.InputError, match=r"no table 'draws'.*students.*posterior"):
        results["em"].to_frame("draws")


@pytest.mark.parametrize(
    "ids",
    [
        np.arange(80, 0, -1),
        np.arange(80) + 0.5,
        [str(number) for number in range(80)],
        [f"{number:03}" for number in range(80)],
        [f" s{number} " for number in range(80)],
        [UUID(int=number) for number in range(80)],
    ],
    ids=["integers", "floats", "digits", "leading zeros", "padded", "uuids"],
)
def test_students_join_onto_the_loaded_frame(data, ids, tmp_path):
    frame = data.to_frame().assign(student=ids)
    result = skillsight.fit(skillsight.load(frame, Q), **EM_OPTIONS)
    result.save(tmp_path / "fit")

    for source in (result, skillsight.load_result(tmp_path / "fit"), result.score(frame)):
        merged_frame = frame.merge(source.to_frame("students"), on="student", validate="1:1")
        np.testing.assert_allclose(merged_frame["add"], result.diagnosis.mastery[:, 0])
    unusual_students = skillsight.analyse("persons", result).to_frame()
    assert unusual_students["Student"].isin(frame["student"]).all()


def test_a_frame_without_ids_joins_by_its_index(data):
    frame = data.to_frame().drop(columns=["student", "school"])
    students = skillsight.fit(skillsight.load(frame, Q), **EM_OPTIONS).to_frame()
    assert students["student"].tolist() == frame.index.tolist()


def test_students_and_occasions_join_onto_the_frame_of_a_file(results, tmp_path):
    frame = results["transition"].data.to_frame()
    frame["student"] = frame["student"].str.removeprefix("S")
    frame.to_csv(tmp_path / "responses.csv", index=False)
    data = skillsight.load(tmp_path / "responses.csv", Q)
    result = skillsight.fit(data, structure="saturated", **EM_OPTIONS)

    merged_frame = pandas.read_csv(tmp_path / "responses.csv").merge(
        result.to_frame(), on=["student", "occasion"]
    )
    assert len(merged_frame) == len(frame)
    assert result.current.to_frame().equals(result.to_frame("current"))


@pytest.mark.parametrize("is_date", [False, True], ids=["timestamps", "dates"])
def test_dated_occasions_join_onto_the_loaded_frame(results, is_date, tmp_path):
    frame = results["transition"].data.to_frame()
    timestamps = pandas.Timestamp("2026-09-01") + pandas.to_timedelta(frame["occasion"], "W")
    frame["occasion"] = timestamps.dt.date if is_date else timestamps
    skillsight.fit(skillsight.load(frame, Q), structure="saturated", **EM_OPTIONS).save(tmp_path / "fit")

    students = skillsight.load_result(tmp_path / "fit").to_frame("students")
    assert len(frame.merge(students, on=["student", "occasion"], validate="1:1")) == len(frame)


def test_a_dropped_student_leaves_no_source_id(data):
    frame = data.to_frame().assign(student=[f" s{number} " for number in range(80)])
    assert list(skillsight.load(frame, Q).take(np.array([3])).source_ids["student"]) == ["s3"]


def test_the_posterior_over_profiles_sums_to_the_mastery_probabilities(result):
    posterior = result.to_frame("posterior")
    marginals = np.column_stack([posterior["10"] + posterior["11"], posterior["01"] + posterior["11"]])

    np.testing.assert_allclose(posterior[["00", "01", "10", "11"]].sum(axis=1), 1)
    error = np.abs(marginals - result.diagnosis.mastery).mean()
    assert error < (1e-9 if result.model.has_exact_student_likelihood else 0.02)


def test_the_exact_posterior_follows_bayes_rule(results):
    result = results["scored"]
    items = result.to_frame("items")
    profiles = result.to_frame("profiles").set_index("profile")
    levels = profiles[["add level", "<b>carry level"]].to_numpy()
    ideal_responses = (levels[:, None] >= result.data.q.required_levels).all(2)
    success_probabilities = np.where(ideal_responses, 1 - items["slip"], items["guess"])
    joint_probabilities = (
        np.where(result.data.scores[:, None] == 1, success_probabilities, 1 - success_probabilities).prod(2)
        * profiles["share"].to_numpy()
    )

    posterior = result.to_frame("posterior")[profiles.index]
    np.testing.assert_allclose(
        posterior, joint_probabilities / joint_probabilities.sum(1, keepdims=True), atol=1e-5
    )


def test_with_too_many_profiles_the_posterior_has_those_that_were_sampled():
    data = skillsight.simulate(np.tile(np.eye(17), (3, 1)), students=6, guess=0.05).data
    result = skillsight.fit(data, model="dina", chains=1, iterations=100, threads=1)
    posterior = result.to_frame("posterior").filter(regex="^[01]{17}$")

    profiles = np.array([list(label) for label in posterior.columns], int)
    assert np.abs(posterior.to_numpy() @ profiles - result.diagnosis.mastery).mean() < 0.03


def test_an_oversized_posterior_is_refused(results, monkeypatch):
    monkeypatch.setattr(profile_posterior, "MAX_CELLS", 100)
    with pytest.raises(skillsight.InputError, match="select_rows"):
        results["em"].to_frame("posterior")


def test_frames_of_an_unconverged_fit_have_a_warning_column(results):
    assert set(results["partial mastery"].to_frame("posterior")["fit warning"]) == {"not converged"}


def test_dataset_round_trips_through_frames():
    q = pandas.DataFrame(
        {"item": list("aabc"), "step": [1, 2, None, None], "x": [1, 0, 1, 1], "y": [0, 1, 0, 1]}
    )
    data = skillsight.simulate(q, students=40).data
    data.scores[0, 1] = -1
    reloaded_dataset = skillsight.load(data.to_frame(), data.to_frame("q"))
    assert reloaded_dataset.q == data.q
    assert np.array_equal(reloaded_dataset.scores, data.scores)


def test_analysis_results_convert_to_table_and_statistic_frames(evaluation):
    for analysis_result in evaluation.values():
        for table in analysis_result.tables:
            assert list(analysis_result.to_frame(table.name)) == list(table.columns)
    statistics = evaluation.to_frame("statistics").set_index(["analysis", "name"])["value"]
    assert statistics["m2", "srmsr"] == evaluation.to_dict()["srmsr"]
    assert evaluation.to_frame()["analysis"].tolist() == list(evaluation)
