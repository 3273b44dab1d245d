"""Variants of each export that the property test does not generate."""

import pytest

from skillsight import InputError
from skillsight.reading import read
from tests.support.reading import build_xlsx, get_prompt, read_csv_text

CANVAS_HEADER = "name,id,51: Pick one,1.0,52: Explain,2.0,n correct,n incorrect,score"
BRIGHTSPACE_HEADER = "Username,Attempt #,Attempt End,Q #,Q Text,Answer,Answer Match,Score,Out Of"
KAHOOT_HEADER = [
    "Question Number",
    "Question",
    "Correct Answers",
    "Player",
    "Answer",
    "Correct",
    "Score (points)",
]


def read_lines(*lines, **options):
    return read_csv_text("\n".join(lines), **options)


def read_moodle(question_headers, *question_cells, **options):
    rows = [
        f"Elm,s{n}@example.org,2 March 2026 9:02 AM,1.00,{cells}" for n, cells in enumerate(question_cells)
    ]
    return read_lines(f"Surname,Email,Started,Grade/2.00,{question_headers}", *rows, **options)


def read_qualtrics(columns, *rows):
    """`columns` maps each header to its import id. The key is A for Q1 and Q2."""
    import_ids = ",".join(f'"{{""ImportId"":""{import_id}""}}"' for import_id in columns.values())
    texts = ",".join(f"Text of {header}" for header in columns)
    return read_lines(",".join(columns), texts, import_ids, *rows, key="Q1=A; Q2=A")


def test_canvas_ungraded_essays_are_missing_even_if_no_student_has_a_full_score():
    responses = read_lines(
        CANVAS_HEADER, "Ada,1,B,0.0,Because of this,0.0,1,1,0", "Bo,2,C,0.0,Because,0.0,1,1,0"
    )
    assert responses.scores.tolist() == [[0, -1], [0, -1]]


def test_canvas_incorrect_long_answer_is_not_classified_as_essay():
    responses = read_lines(
        CANVAS_HEADER, "Ada,1,A long option,0.0,a.pdf,0.0,1,1,0", "Bo,2,Another option,0.0,b.pdf,2.0,1,1,2"
    )
    assert responses.scores.tolist() == [[0, -1], [0, 1]]


def test_canvas_passage_in_correct_count_is_not_classified_as_essay():
    header = CANVAS_HEADER.replace("id,", "id,50: Read this,0.0,")
    assert read_lines(header, "Ada,1,,0.0,A,1.0,A long option,0.0,2,1,1").scores.tolist() == [[1, 0]]


def test_translated_anonymous_canvas_quiz_has_a_student_for_each_first_attempt():
    responses = read_lines(
        "Abschnitt,Abschnitts-ID,abgegeben,Versuch,51: Eins,1.0",
        "7A,300,2026-03-03 09:00:00 UTC,2,A,1.0",
        "7A,300,2026-03-02 09:00:00 UTC,1,A,1.0",
        "7A,300,2026-03-02 09:01:00 UTC,1,B,0.0",
    )
    assert (responses.students, responses.scores.tolist()) == (["Row 3", "Row 4"], [[1], [0]])


def test_moodle_random_question_gives_one_item_per_text():
    headers = "Question 1,Response 1,Right answer 1,Question 2,Response 2,Right answer 2"
    responses = read_moodle(headers, "Add?,1,1,Fixed?,A,A", "Halve?,2,3,Fixed?,B,A")
    assert responses.labels == {"Q1": "Add?", "Q2": "Fixed?", "Q3": "Halve?"}
    assert responses.scores.tolist() == [[1, 1, -1], [-1, 0, 0]]


def test_moodle_calculated_question_stays_one_question():
    rows = [f"What is {n} + {n}?,4,{2 * n}" for n in range(1, 5)]
    assert read_moodle("Question 1,Response 1,Right answer 1", *rows).scores.tolist() == [[0], [1], [0], [0]]


def test_moodle_varying_right_answers_without_texts_block_until_confirmed():
    arguments = "Response 1,Right answer 1", "12,12", "6,9"
    assert "drawn at random" in get_prompt(read_moodle(*arguments), "same_questions").problem
    responses = read_moodle(*arguments, same_questions="yes")
    assert (responses.problems, responses.scores.tolist()) == ([], [[1], [0]])


def test_moodle_grades_report_prompts_for_random_questions():
    arguments = "Q. 1 /1.00,Q. 2 /1.00", "1.00,0.00"
    prompt = get_prompt(read_moodle(*arguments), "same_questions")
    assert (prompt.asks, prompt.problem) == (True, None)
    assert "Results > Responses" in read_moodle(*arguments, same_questions="no").problems[0]


def test_moodle_order_matters_in_ordering_but_not_in_multiple_response():
    headers = "Response 1,Right answer 1,Response 2,Right answer 2"
    responses = read_moodle(headers, "b; a,a; b,red; tan,tan; red", "a; b,a; b,red,tan; red")
    assert responses.scores.tolist() == [[0, 1], [1, 0]]


def test_moodle_subtotals_are_not_questions_beside_custom_numbers():
    responses = read_moodle("Reading/1.00,Quarter 1/1.00,Q. 1a /1.00,Q. 1b /1.00", "1.00,0.00,0.00,1.00")
    assert (responses.labels, responses.scores.tolist()) == ({"Q1": "Q. 1a", "Q2": "Q. 1b"}, [[0, 1]])


@pytest.mark.parametrize("header", ["name,Total/5,Q1/2,Q2/3", "name,Total,1 (2 marks),2 (3 marks)"])
def test_plain_table_with_maximums_in_headers_is_not_an_export(header):
    assert not read_lines(header, "Ada,5,2,3", "Bo,1,1,0").exported


@pytest.mark.parametrize("status", ["1", "2", "8", "9", "12", "17", "Survey Preview Spam", "Imported Spam"])
def test_qualtrics_previews_and_spam_are_not_students(status):
    columns = {"Status": "status", "Q1": "QID1", "Q2": "QID2"}
    responses = read_qualtrics(columns, f"{status},B,B", "4,A,B", "16,B,A", "Offline,A,A")
    assert responses.scores.tolist() == [[1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("extra_columns", "rows"),
    [
        ({}, ["A,", "-99,A"]),
        ({"Block_DO": "BL_1_DO"}, ["A,,Q1", ",A,Q2|Q1"]),
        ({"B_DO_Q1": "BL_1_DO", "B_DO_Q2": "BL_1_DO", "Q1_DO_1": "QID1_DO"}, ["A,,1,,2", ",A,2,1,1"]),
    ],
    ids=["recoded", "display order", "split display order"],
)
def test_qualtrics_question_never_shown_is_missing_and_a_skipped_one_incorrect(extra_columns, rows):
    responses = read_qualtrics({"Q1": "QID1", "Q2": "QID2"} | extra_columns, *rows)
    assert responses.scores.tolist() == [[1, -1], [0, 1]]
    assert not get_prompt(responses, "skipped").asks


def test_qualtrics_without_display_data_prompts_for_empty_cells():
    columns = {"Q1": "QID1", "Q2": "QID2"}
    randomized_responses = read_qualtrics(columns, "A,", ",B", "B,", ",A")
    assert randomized_responses.scores.tolist() == [[1, -1], [-1, 0], [0, -1], [-1, 1]]
    assert get_prompt(randomized_responses, "blanks").asks
    assert get_prompt(read_qualtrics(columns, "A,", *["A,B"] * 9), "skipped").asks


def test_brightspace_unfinished_ungraded_and_partly_correct_answers():
    responses = read_lines(
        BRIGHTSPACE_HEADER,
        "ada,1,3/12/2026 9:20,1,<p>Fill in</p>,x,x,1,1",
        "ada,1,3/12/2026 9:20,1,<p>Fill in</p>,y,z,0,1",
        "ada,1,3/12/2026 9:20,2,Explain,Because,,,2",
        "bo,1,,1,<p>Fill in</p>,x,x,1,1",
    )
    assert (responses.students, responses.scores.tolist()) == (["ada"], [[0, -1]])
    assert responses.labels == {"Q1": "Fill in", "Q2": "Explain"}


def test_shuffled_questions_with_equal_texts_are_refused():
    rows = [
        f"{name},1,3/12/2026,{n},{label},x,x,1,1"
        for name, labels in {"ada": "aab", "bo": "aba"}.items()
        for n, label in enumerate(labels, 1)
    ]
    with pytest.raises(InputError, match='two have the same text, "a"'):
        read_lines(BRIGHTSPACE_HEADER, *rows)


def test_kahoot_workbook_is_read_from_its_raw_data_without_polls():
    raw_rows = [
        [number, "Which?", key, player, "A", correct, 901 + 10 * index + int(number[0])]
        for index, (player, correct) in enumerate({"Ada": 1, "Max": 0, "Cy": 1}.items())
        for number, key in [("1 Quiz", "A"), ("2 Poll", ""), ("3 True or false", "True")]
    ]
    summary_rows = [["Player", "Q1", "Q2", "Q3"], ["Ada", 1, 0, 1], ["Max", 0, 0, 0], ["Cy", 1, 0, 1]]
    responses = read(build_xlsx(Summary=summary_rows, Raw=[KAHOOT_HEADER, *raw_rows]))
    assert (responses.students, responses.items) == (["Ada", "Max", "Cy"], ("Q1", "Q3"))
    assert responses.scores.tolist() == [[1, 1], [0, 0], [1, 1]]
    assert "tab" not in [prompt.key for prompt in responses.decisions]


def build_webwork(problem_numbers, values, statuses):
    cells = {"NO OF FIELDS": ",", "SET NAME": "HW,HW", "PROB NUMBER": problem_numbers, "CLOSE DATE": ","}
    cells |= {"CLOSE TIME": ",", "PROB VALUE": values}
    header = "STUDENT ID,login ID,LAST NAME,FIRST NAME,SECTION,STATUS,STATUS"
    return "\n".join(
        [*(f"{label} ,,,,,{row}" for label, row in cells.items()), header, f",ada,Elm,Ada,1,{statuses}"]
    )


def test_webwork_status_is_a_fraction_of_the_problems_value():
    responses = read_csv_text(build_webwork("1,3", "2,2", "1,0.5"))
    assert (responses.students, responses.items, responses.scores.tolist()) == (
        ["ada"],
        ("Q1", "Q3"),
        [[1, 0]],
    )


def test_webwork_file_can_have_a_title():
    assert read_csv_text("Homework 1\n\n" + build_webwork("1,2", "1,1", "0,1")).scores.tolist() == [[0, 1]]


def test_webwork_totals_file_is_refused_as_a_gradebook():
    with pytest.raises(InputError, match=r"gradebook.*scr\.csv"):
        read_csv_text(build_webwork(",", "10,10", "7,9"))


def test_offline_quiz_groups_are_versions():
    responses = read_lines(
        "First name,Last name,ID number,Group, Question 1, Question 2",
        ", ,correct,1,a,b",
        ", ,correct,2,b,a",
        "Ada,Elm,1,1,a,a",
        "Bo,Fir,2,2,a,a",
    )
    assert "mixes the versions A and B" in responses.problems[0]
