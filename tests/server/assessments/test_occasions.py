import pytest

from skillsight_server.models import Assessment
from tests.support import shared_data
from tests.support.stored_bytes import find_tables_containing

FIRST_QUIZ_CSV = "id,name,Q1,Q2,Q3,Q4\n1,Ana,1,1,0,0\n2,Bo,1,1,1,1\n3,Cyrus,0,0,1,1\n"
SECOND_QUIZ_CSV = "id,name,Q1,Q2,Q3\n2,Bo,1,0,1\n30,Cyrus,1,1,0\n4,Di,0,0,1\n"
SECOND_Q_CSV = "item,Adding,Sharing\nQ1,1,1\nQ2,0,1\nQ3,1,0\n"


@pytest.fixture
def two_quizzes(create_assessment, post_files):
    assessment_path = create_assessment(FIRST_QUIZ_CSV)
    job = post_files(
        f"/api{assessment_path}/responses",
        {"name": "June", "first_name": "May"},
        file=SECOND_QUIZ_CSV,
        q=SECOND_Q_CSV,
    )
    assert job["outcome"]["quiz"] == 2
    return assessment_path


def test_second_quiz_is_merged_using_confirmed_matches(client, two_quizzes, get_queued_dataset):
    assessment_path = two_quizzes
    assert client.get(f"/api{assessment_path}/responses?quiz=2").json()["overlap"]["matched"] == 1
    assert client.get(f"/api{assessment_path}/matches").json()["proposed"] == {
        "anchors": {},
        "students": {"30": "3"},
    }
    assert "Confirm" in client.post(f"/api{assessment_path}/fits").json()["detail"]
    client.post(f"{assessment_path}/matches", data={"anchor:Q1": "", "anchor:Q3": "Q2", "student:30": "3"})
    data = get_queued_dataset(assessment_path)
    assert (data.occasions, data.students) == (("May", "June"), ["1", "2", "3", "2", "3", "4"])
    assert data.q.items == ("Q1", "Q2", "Q3", "Q4", "Q1 (June)", "Q2 (June)")
    assert data.q.required_levels[4:].tolist() == [[1, 1], [0, 1]]
    assert data.scores[4].tolist() == [-1, 0, -1, -1, 1, 1]


@pytest.mark.sqlite_only
def test_same_item_name_is_proposed_as_anchor_only_with_by_name(client, two_quizzes):
    assert "No repeated question" in client.get(f"{two_quizzes}/matches").text
    assert '"Q3" selected' in client.get(f"{two_quizzes}/matches?by_name=true").text


@pytest.mark.sqlite_only
def test_items_with_identical_text_are_proposed_as_anchors(client, create_assessment, post_files):
    export_path = shared_data.get_path("exports", "canvas_classic.csv")
    assessment_path = create_assessment(export_path, None)
    post_files(
        f"/api{assessment_path}/responses",
        file=export_path.read_text("utf-8").replace("2/5 of 60", "1/2 of 8"),
    )
    proposed_anchors = client.get(f"/api{assessment_path}/matches").json()["proposed"]["anchors"]
    assert proposed_anchors == {f"Q{n}": f"Q{n}" for n in range(2, 13)}
    assert "11 questions shown as repeated" in client.get(f"{assessment_path}/matches").text


@pytest.mark.sqlite_only
def test_duplicate_anchor_target_returns_422(client, two_quizzes):
    response = client.post(f"{two_quizzes}/matches", data={"anchor:Q1": "Q4", "anchor:Q2": "Q4"})
    assert response.status_code == 422 and response.text.count('"Q4" selected') == 2
    assert client.get(f"/api{two_quizzes}/matches").json()["confirmed"] is None


@pytest.mark.sqlite_only
def test_confirmed_matches_are_reset_when_anchor_item_is_removed(client, two_quizzes):
    client.put(f"/api{two_quizzes}/matches", json={"anchors": {"Q1": "Q4"}})
    client.patch(f"/api{two_quizzes}/responses", json={"questions": ["Q1", "Q2", "Q3"]})
    assert client.get(f"/api{two_quizzes}/matches").json()["confirmed"] is None


@pytest.mark.sqlite_only
def test_delete_responses_removes_the_numbered_quiz(client, two_quizzes, get_queued_dataset):
    assert client.delete(f"/api{two_quizzes}/responses?quiz=2").status_code == 204
    assert get_queued_dataset(two_quizzes).students == ["1", "2", "3"]


def test_delete_student_removes_all_matched_ids_from_every_quiz(client, two_quizzes, db, get_queued_dataset):
    client.put(f"/api{two_quizzes}/matches", json={"students": {"30": "3"}})
    assert client.post(f"/api{two_quizzes}/delete-student", json={"student": "99"}).status_code == 404
    client.post(f"/api{two_quizzes}/delete-student", json={"student": "3"}).raise_for_status()
    assert find_tables_containing(db, "Cyrus") == set()
    assessment = db.get_one(Assessment, two_quizzes.rpartition("/")[2])
    assert assessment.quizzes[1].matches["students"] == {}
    assert get_queued_dataset(two_quizzes).students == ["1", "2", "2", "4"]
