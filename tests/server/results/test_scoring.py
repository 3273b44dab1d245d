from dataclasses import replace

import numpy as np
import pytest

from skillsight import InputError
from skillsight.reading import File
from skillsight_server.models import Fit
from skillsight_server.services import results
from tests.support.school_fits import build_school_dataset, fit_school

ITEM_INDICES = np.arange(12)


def build_responses_file(columns=ITEM_INDICES, texts="What is I{} of 12?"):
    """The responses of student S21 under a new id, with the questions numbered in the order of `columns`."""
    rows = [
        ["student", *(f"I{index + 1}" for index in range(len(columns)))],
        ["", *(texts.format(column + 1) for column in columns)],
        ["new", *map(str, build_school_dataset().scores[20, columns])],
    ]
    return {"file": ("new.csv", "\n".join(map(",".join, rows)).encode())}


@pytest.fixture
def score_upload(run_posted_job):
    def score_upload(upload_files, files=None, **data):
        assessment_id = run_posted_job("/assessments", files=upload_files)["outcome"]["assessment_id"]
        return run_posted_job(f"/assessments/{assessment_id}/score", files=files, data=data)

    return score_upload


def assert_scored_like_the_original(get_json, job):
    (student,) = get_json(f"/fits/{job['outcome']['fit_id']}/students")["students"]
    assert student["mastery"] == pytest.approx(fit_school().to_dict()["students"][20]["mastery"], abs=1e-6)


def test_one_new_student_is_scored_with_shuffled_questions_matched_by_text(
    client, fit_path, score_upload, get_json
):
    job = score_upload(build_responses_file(ITEM_INDICES[::-1]), fit=fit_path.removeprefix("/fits/"))
    assert_scored_like_the_original(get_json, job)
    assert "Scored against earlier results" in client.get(f"/assessments/{job['assessment_id']}/fits").text
    for page in ("", "/model", "/items", "/reports", "/questions"):
        assert client.get(f"/fits/{job['fit_id']}{page}").status_code == 200


@pytest.mark.sqlite_only
def test_a_downloaded_calibration_names_no_student_and_scores_new_ones(
    client, fit_path, score_upload, get_json
):
    calibration = client.get(f"/api{fit_path}/calibration.json").content
    assert b"Pupil" not in calibration and b"S21" not in calibration
    assert_scored_like_the_original(
        get_json,
        score_upload(build_responses_file(ITEM_INDICES[::-1]), {"calibration": ("c.json", calibration)}),
    )


def test_the_library_matches_questions_by_text_too():
    def compute_mastery(upload_files, **score_options):
        return fit_school().score(File(*upload_files["file"]), **score_options).diagnosis.mastery[0]

    expected_mastery, reworded_files = (
        fit_school().diagnosis.mastery[20],
        build_responses_file(texts="Spell word {}"),
    )
    assert compute_mastery(build_responses_file(ITEM_INDICES[::-1])) == pytest.approx(
        expected_mastery, nan_ok=True
    )
    assert compute_mastery(reworded_files, by_name=True) == pytest.approx(expected_mastery, nan_ok=True)
    with pytest.raises(InputError, match="None of these questions"):
        compute_mastery(reworded_files)


@pytest.mark.sqlite_only
def test_another_quiz_with_the_same_numbers_is_refused_unless_by_name_is_set(
    fit_path, score_upload, get_json
):
    other_quiz_files, source_fit_id = (
        build_responses_file(texts="Spell word {}"),
        fit_path.removeprefix("/fits/"),
    )
    assert "None of these questions" in score_upload(other_quiz_files, fit=source_fit_id)["error"]
    assert_scored_like_the_original(get_json, score_upload(other_quiz_files, fit=source_fit_id, by_name=True))


@pytest.mark.sqlite_only
def test_questions_that_the_new_responses_lack_are_named(fit_path, score_upload, get_json):
    job = score_upload(build_responses_file(ITEM_INDICES[:10]), fit=fit_path.removeprefix("/fits/"))
    assert any(
        "lack I11 and I12" in notice for notice in get_json(f"/fits/{job['fit_id']}/dashboard")["notices"]
    )


@pytest.mark.sqlite_only
def test_an_invalid_calibration_file_is_refused_and_leaves_no_fit(score_upload, get_json):
    job = score_upload(build_responses_file(), {"calibration": ("c.json", b"student,Q1")})
    assert "not a Skillsight calibration" in job["error"]
    assert get_json(f"/assessments/{job['assessment_id']}/fits") == []


@pytest.mark.sqlite_only
def test_scoring_against_an_inaccessible_fit_returns_404(sign_in, fit_path, run_jobs):
    other_client = sign_in("bo")
    other_client.post("/api/assessments", files=build_responses_file())
    run_jobs()
    assessment_id = other_client.get("/api/assessments").json()[0]["id"]
    assert (
        other_client.post(
            f"/api/assessments/{assessment_id}/score", data={"fit": fit_path.removeprefix("/fits/")}
        ).status_code
        == 404
    )


@pytest.mark.sqlite_only
def test_a_file_with_few_of_the_questions_is_scored_only_after_confirmation(fit_path, score_upload, get_json):
    fit_id = fit_path.removeprefix("/fits/")
    job = score_upload(build_responses_file(ITEM_INDICES[:3]), fit=fit_id)
    assert "match 3 of 12 questions" in job["error"]
    assert get_json(f"/assessments/{job['assessment_id']}/fits") == []
    # The page sends a hidden "false", followed by "true" if its checkbox is checked.
    assert (
        "match 11 of 12 questions"
        in score_upload(build_responses_file(ITEM_INDICES[:11]), fit=fit_id, partial="false")["error"]
    )
    assert (
        score_upload(build_responses_file(ITEM_INDICES[:3]), fit=fit_id, partial=["false", "true"])["state"]
        == "done"
    )


def build_table(rows):
    lines = ["student,Q1,Q2,Q3,Q4", *(",".join([f"s{index}", *row]) for index, row in enumerate(rows))]
    return {"file": ("marks.csv", "\n".join(lines).encode())}


@pytest.fixture
def fit_class(client, run_posted_job, run_jobs):
    """Returns the API path of a class's assessment, and the id of its fit."""

    def fit_class(rows, read_options):
        q = ("q.csv", b"item,a,b\nQ1,1,0\nQ2,1,0\nQ3,0,1\nQ4,0,1")
        job = run_posted_job("/assessments", files=build_table(rows) | {"q": q})
        path = f"/api/assessments/{job['outcome']['assessment_id']}"
        client.patch(f"{path}/responses", json=read_options).raise_for_status()
        fit_id = client.post(f"{path}/fits", json={"model": "dina", "engine": "em", "starts": 1}).json()["id"]
        run_jobs()
        return path, fit_id

    return fit_class


def get_first_mastery(get_json, fit_id):
    return get_json(f"/fits/{fit_id}/students")["students"][0]["mastery"]


SCORE_ROWS = ["1111", *["2222", "2201", "0122", "0010"] * 4]
LETTER_ROWS = ["ABAA", *["ABCD", "ABAA", "CCCD", "DDAB"] * 4]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("rows", "read_options"), [(SCORE_ROWS, {"marks": "full"}), (LETTER_ROWS, {"key": "ABCD"})]
)
def test_new_student_inherits_the_scoring_rules_of_the_fit(
    rows, read_options, client, fit_class, score_upload, get_json
):
    _, fit_id = fit_class(rows, read_options)
    calibration = ("calibration.json", client.get(f"/api/fits/{fit_id}/calibration.json").content)
    for job in (
        score_upload(build_table(rows[:1]), fit=fit_id),
        score_upload(build_table(rows[:1]), {"calibration": calibration}),
    ):
        actual_mastery = get_first_mastery(get_json, job["outcome"]["fit_id"])
        assert actual_mastery == pytest.approx(get_first_mastery(get_json, fit_id), abs=1e-6)
    assert "there is no key" not in client.get(f"/assessments/{job['assessment_id']}/score").text


@pytest.mark.sqlite_only
def test_scoring_rules_of_an_old_fit_are_recovered_unless_its_quiz_has_changed(
    client, db, fit_class, score_upload, get_json
):
    path, fit_id = fit_class(SCORE_ROWS, {"marks": "full"})
    fit = db.get_one(Fit, fit_id)
    result = results.load_result(results.get_result_reader(db, fit))
    result.calibration = replace(result.calibration, markings=None)
    results.store_result(db, fit, result)
    db.commit()
    job = score_upload(build_table(SCORE_ROWS[:1]), fit=fit_id)
    actual_mastery = get_first_mastery(get_json, job["outcome"]["fit_id"])
    assert actual_mastery == pytest.approx(get_first_mastery(get_json, fit_id), abs=1e-6)
    client.patch(f"{path}/responses", json={"marks": "half"}).raise_for_status()
    job = score_upload(build_table(SCORE_ROWS[:1]), fit=fit_id)
    assert "does not record how its class was marked" in job["error"]
    assert "What are the full marks?" in client.get(f"/assessments/{job['assessment_id']}/responses").text


@pytest.mark.sqlite_only
def test_student_scored_with_inherited_read_options_can_be_deleted(client, fit_class, score_upload, get_json):
    _, fit_id = fit_class(SCORE_ROWS, {"marks": "full", "repeats": "best"})
    content = b"student,Q1,Q2,Q3,Q4\nana,2,2,0,0\nana,2,2,2,2\nbo,0,0,2,2"
    job = score_upload({"file": ("late.csv", content)}, fit=fit_id)
    students_path, assessment_path = f"/fits/{job['fit_id']}/students", f"/assessments/{job['assessment_id']}"
    assert [row["student"] for row in get_json(students_path)["students"]] == ["ana", "bo"]
    label = get_json(f"{assessment_path}/responses")["first_students"][0]["student"]
    client.post(f"/api{assessment_path}/delete-student", json={"student": label}).raise_for_status()
    assert [row["student"] for row in get_json(students_path)["students"]] == ["bo"]
