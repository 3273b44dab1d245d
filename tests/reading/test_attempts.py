import pytest

from tests.support.reading import get_prompt, has_notice, read_csv_text

BLACKBOARD_CSV = """Username,Question ID 1,Question 1,Answer 1,Possible Points 1,Auto Score 1,Manual Score 1
ada,Question ID 1,Why?,A,1,1,
ada,Question ID 1,Why?,B,1,0,
"""


def build_form_export(first_date, second_date, other_date="3/3/26 9:00"):
    """Build a Google Forms export in which ada scores 1 on `first_date` and 0 on `second_date`."""
    rows = [(first_date, "ada", 1), (second_date, "ada", 0), (other_date, "bo", 1)]
    lines = [f'"{date}",{name}@example.org,A,{score} / 1' for date, name, score in rows]
    return "\n".join(["Timestamp,Email,One,One [Score]", *lines])


@pytest.mark.parametrize(
    ("later_date", "earlier_date"),
    [
        ("2. Oktober 2026  09:01", "30. März 2026  09:01"),
        ("2 de abril de 2026 09:02", "9 de marzo de 2026 09:02"),
        ("2 апреля 2026 09:02", "9 марта 2026 09:02"),
        ("2026年 10月 2日 09:02", "2026年 9月 9日 09:02"),
        ("2026/03/02 1:10:31 p. m. GMT+2", "2026/03/02 11:50:00 a. m. GMT+2"),
        ("2 March 2026 1:05 AM", "2 March 2026 12:55 AM"),
        ("2 March 2026 1:05 PM", "2 March 2026 12:55 PM"),
        ("2026-03-02 09:00:02", "2026-03-02 09:00:01"),
    ],
)
def test_attempts_are_ordered_by_dates_in_any_language(later_date, earlier_date):
    content = build_form_export(later_date, earlier_date, earlier_date)
    assert (read_csv_text(content).problems, read_csv_text(content).scores.tolist()) == ([], [[0], [1]])
    assert read_csv_text(content, repeats="last").scores.tolist() == [[1], [1]]


@pytest.mark.parametrize(("other_date", "expected_score"), [("25/3/26 9:00", 1), ("3/25/26 9:00", 0)])
def test_another_students_date_determines_the_date_order(other_date, expected_score):
    responses = read_csv_text(build_form_export("2/1/26 9:00", "1/2/26 9:00", other_date))
    assert (responses.problems, responses.scores[0, 0]) == ([], expected_score)


def test_ambiguous_dates_block_until_their_order_is_given():
    content = build_form_export("2/1/26 9:00", "1/2/26 9:00")
    assert "day_first" in get_prompt(read_csv_text(content), "attempt_order").problem
    for date_order, expected_score in {"day_first": 1, "month_first": 0}.items():
        responses = read_csv_text(content, attempt_order=date_order)
        assert (responses.problems, responses.scores[0, 0]) == ([], expected_score)


@pytest.mark.parametrize(
    "content",
    [
        BLACKBOARD_CSV,
        build_form_export("3/3/26 9:00", "3/3/26 9:00"),
        build_form_export("", "3/3/26 9:00"),
        build_form_export("x", "y"),
    ],
    ids=["no dates", "equal dates", "empty date", "unparseable dates"],
)
def test_unordered_attempts_block_until_the_row_order_is_given(content):
    assert "rows 2 and 3" in get_prompt(read_csv_text(content), "attempt_order").problem
    assert not has_notice(read_csv_text(content), "attempt counts")
    for options, expected_score in [
        ({"attempt_order": "oldest_first"}, 1),
        ({"attempt_order": "newest_first"}, 0),
        ({"attempt_order": "newest_first", "repeats": "last"}, 1),
        ({"repeats": "best"}, 1),
    ]:
        responses = read_csv_text(content, **options)
        assert (responses.problems, responses.scores[0, 0]) == ([], expected_score)


def test_attempts_with_equal_scores_need_no_order():
    responses = read_csv_text(BLACKBOARD_CSV.replace("B,1,0", "A,1,1"))
    assert (responses.problems, responses.scores.tolist()) == ([], [[1]])


def test_plain_table_without_attempts_reports_the_selected_row():
    responses = read_csv_text("student,Q1,Q2\nada,1,0\nada,0,0\n", repeats="last")
    assert responses.scores.tolist() == [[0, 0]]
    assert has_notice(responses, "last row in the file counts")
