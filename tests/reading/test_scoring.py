import pytest

from skillsight import InputError
from skillsight.reading import Choices, File, parse_upload, read, read_q_matrix
from tests.support import shared_data
from tests.support.reading import Q_FILE, get_prompt, has_notice, read_csv_text

LETTERS_CSV = "name,Q1,Q2,Q3\nAda,a,B,C\nBo,A,,D\nCy,,,\n"
POINTS_CSV = "student,Q1,Q2,Q3\na,1,2,4\nb,0,1,2\nc,1,0,1\n"


@pytest.mark.parametrize("scoring_mode", [None, "full"])
@pytest.mark.parametrize("code", ["9", "99", "-1", "−1"])
def test_undeclared_missing_code_raises_and_declared_code_is_missing(code, scoring_mode):
    content = f"student,Q1,Q2,Q3\na,1,0,1\nb,0,{code},1\nc,1,1,0\n"
    with pytest.raises(InputError, match=f'quiz.csv, row 3, column Q2: "{code}" .*missing={code}'):
        read_csv_text(content, Q_FILE, marks=scoring_mode).dataset()
    data = read_csv_text(content, Q_FILE, missing=[9, 99, -1], marks=scoring_mode).dataset()
    assert data.scores.tolist() == [[1, 0, 1], [0, -1, 1], [1, 1, 0]]


def test_blanks_are_missing_unless_blanks_option_is_wrong():
    content = "student,Q1,Q2,Q3\na,1,,9\n"
    assert get_prompt(read_csv_text(content, missing=9), "blanks").asks
    assert read_csv_text(content, missing=9).scores.tolist() == [[1, -1, -1]]
    assert read_csv_text(content, missing=9, blanks="wrong").scores.tolist() == [[1, 0, -1]]


@pytest.mark.parametrize(
    ("read_options", "scores"),
    [
        ({"marks": "full"}, [[1, 1, 1], [0, 0, 0], [1, 0, 0]]),
        ({"marks": "half"}, [[1, 1, 1], [0, 1, 1], [1, 0, 0]]),
        ({"marks": "steps"}, [[1, 2, 4], [0, 1, 2], [1, 0, 1]]),
        ({"marks": "full", "maximums": "Q3=5"}, [[1, 1, 0], [0, 0, 0], [1, 0, 0]]),
    ],
)
def test_marks_option_determines_scores(read_options, scores):
    assert read_csv_text(POINTS_CSV, Q_FILE, **read_options).dataset().scores.tolist() == scores


def test_points_possible_row_sets_maximum_scores():
    responses = read_csv_text(POINTS_CSV + "Points possible,1,3,4\n")
    assert (responses.problems, responses.scores.tolist()) == ([], [[1, 0, 1], [0, 0, 0], [1, 0, 0]])


def test_q_matrix_step_count_bounds_item_scores():
    q = File("q.csv", "item,step,a\nQ1,1,1\nQ2,1,1\nQ2,2,1\n")
    assert read_csv_text("student,Q1,Q2\na,1,2\nb,0,1\n", q).dataset().scores.tolist() == [[1, 2], [0, 1]]
    with pytest.raises(InputError, match='row 2, column Q2: "3" is not a whole number of its 2 steps'):
        read_csv_text("student,Q1,Q2\na,1,3\n", q).dataset()


def test_rounded_export_points_map_to_same_steps():
    moodle_responses, canvas_responses = (
        read(shared_data.get_path("exports", file_name), marks="steps")
        for file_name in ("moodle_grades.csv", "canvas_classic.csv")
    )
    assert moodle_responses.scores[:, 4].tolist() == canvas_responses.scores[:, 4].tolist()
    assert set(moodle_responses.scores[:, 4]) == {0, 1, 2}


@pytest.mark.parametrize(
    "key",
    [
        "ABD",
        "a, b, d",
        "Q3=D; Q1=A; Q2=B|A",
        ["A", "B", "D"],
        {1: "A", 2: "B", 3: "D"},
        File("key.csv", "Answer;Question\nA;Q1\nB;Q2\nD;Q3"),
        File("key.csv", "Q1,Q2,Q3\nA,B,D"),
        File("key.csv", "Q1,A\nQ2,B\nQ3,D"),
        File("key.csv", "A\nB\nD"),
    ],
    ids=range(9),
)
def test_key_formats_score_skipped_item_as_incorrect_and_absent_student_as_missing(key):
    assert read_csv_text(LETTERS_CSV, Q_FILE, key=key).dataset().scores.tolist() == [
        [1, 1, 0],
        [1, 0, 1],
        [-1, -1, -1],
    ]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (None, "no key for Q1, Q2 and Q3"),
        ("AB", "2 answers, but"),
        ("Q1=A", "no key for Q2"),
        ("Q9=A", "names Q9"),
    ],
)
def test_read_raises_when_key_does_not_match_items(key, message):
    with pytest.raises(InputError, match=message):
        read_csv_text(LETTERS_CSV, Q_FILE, key=key).dataset()


def test_true_false_values_are_responses_when_key_is_given():
    content = "name,Q1,Q2\nAda,TRUE,FALSE\n"
    assert has_notice(read_csv_text(content), "give the key")
    assert read_csv_text(content, key="false,false").scores.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "file", ["answer_sheet.csv", "moodle_grades.csv", "gradescope.csv", "blackboard.xls"]
)
def test_resubmitting_default_form_values_preserves_responses(file):
    upload = parse_upload(shared_data.get_path("exports", file))
    original_responses = upload.read_responses()
    resubmitted_responses = upload.read_responses(
        Choices().merge_form_values({prompt.key: prompt.value for prompt in original_responses.decisions})
    )
    assert (resubmitted_responses.students, resubmitted_responses.scores.tolist()) == (
        original_responses.students,
        original_responses.scores.tolist(),
    )


def test_item_absent_from_responses_is_missing_with_known_q_matrix():
    data = read_csv_text("student,Q3,Q1\nnew,1,0\n", read_q_matrix(Q_FILE)[0]).dataset()
    assert data.scores.tolist() == [[0, -1, 1]]
    assert has_notice(data, "not taken by anyone: Q2")


def test_read_raises_on_invalid_marks_option():
    with pytest.raises(InputError, match=r"Option marks: .*'full', 'half' or 'steps'"):
        read_csv_text(POINTS_CSV, marks="most")


def test_header_points_set_maximum_scores():
    data = read_csv_text("student,Q1 (2),Q2 /3,Q3 [1 mark]\na,2,2,1\nb,1,0,0\n", Q_FILE).dataset()
    assert data.scores.tolist() == [[1, 0, 1], [0, 0, 0]]


def test_text_responses_are_scored_by_key():
    content = "name,capital,largest animal,colour\nAda,Paris,Blue whale,Green\nBo,paris,Elephant,Purple\n"
    assert get_prompt(read_csv_text(content), "key").problem
    assert read_csv_text(content, key="Paris; blue whale; green").scores.tolist() == [[1, 1, 1], [1, 0, 0]]


def test_questions_option_forces_column_to_be_scored():
    assert read_csv_text("student,level,Q1\na,1,0\n", questions=["level"]).scores.tolist() == [[1]]


@pytest.mark.parametrize(
    "key",
    [
        "1. A 2. B 3. C",
        "Q1: A, Q2: B, Q3: C",
        "1A 2B 3C",
        File("key.txt", "ABC"),
        File("key.txt", "1) A\n2) B\n3) C"),
        File("key.csv", "Question,Points,Correct option\n1,1,A\n2,1,B\n3,1,C"),
    ],
)
def test_numbered_key_formats_equal_compact_key(key):
    assert (
        read_csv_text(LETTERS_CSV, Q_FILE, key=key).scores.tolist()
        == read_csv_text(LETTERS_CSV, Q_FILE, key="ABC").scores.tolist()
    )


def test_numeric_key_values_are_not_parsed_as_item_numbers():
    assert read_csv_text("name,Q1,Q2,Q3\nAda,1.5,2.5,3\n", Q_FILE, key="1.5; 2.5; 3").scores.tolist() == [
        [1, 1, 1]
    ]


@pytest.mark.parametrize(
    ("key", "message"),
    [("Q1=A; Q1=B", '"Q1" is there twice'), (File("key.csv", "item,x,y\nQ1,1,A\nQ2,1,B"), "which column")],
)
def test_read_raises_on_ambiguous_key(key, message):
    with pytest.raises(InputError, match=message):
        read_csv_text(LETTERS_CSV, Q_FILE, key=key)


@pytest.mark.parametrize("row", ["absent,absent,absent", "Absent,,", "ABS,abs.,(abs)", "fehlt,,"])
def test_absence_markers_in_letter_responses_are_missing(row):
    responses = read_csv_text(f"name,Q1,Q2,Q3\nAda,A,AB,\nBo,{row}\nCy,A,absent,B\n", Q_FILE, key="ABC")
    assert responses.scores.tolist() == [[1, 0, 0], [-1, -1, -1], [1, -1, 0]]
    assert has_notice(responses, "Read as absences")


def test_absent_is_valid_response_when_options_are_words():
    content = "name,Q1,Q2\nAda,absent,absent\nBo,present,present\n"
    assert read_csv_text(content, key="Q1=absent; Q2=present").scores.tolist() == [[1, 0], [0, 1]]


def test_word_in_letter_responses_adds_notice():
    content = 'name,Q1,Q2,Q3\nAda,(A),AC,"a, c"\nBo,MULT,MULT,MULT\n'
    assert read_csv_text(content, Q_FILE, key="ABC").scores.tolist() == [[1, 0, 0], [0, 0, 0]]
    assert has_notice(read_csv_text(content, Q_FILE, key="ABC"), 'not letters: "MULT".')
    assert not has_notice(read_csv_text(content, Q_FILE, key="ABC", missing="mult"), "not letters")
