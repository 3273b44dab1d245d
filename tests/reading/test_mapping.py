"""The roles of a plain table's columns and rows: inferred, or specified by a mapping."""

import pytest

from skillsight import InputError, load
from skillsight.reading import File, read
from tests.support import shared_data
from tests.support.reading import Q_FILE, build_xlsx, has_notice, read_csv_text

STUDENT_NAMES = ["Ada", "Ben", "Cy"]
SCORES = [[1, 0, 1], [0, 1, 1], [1, 1, 0]]


def build_wide_csv(header, format_cells, *extra_rows):
    rows = [
        f"{name},{','.join(map(format_cells, row))}" for name, row in zip(STUDENT_NAMES, SCORES, strict=True)
    ]
    return "\n".join([header, *extra_rows, *rows])


def build_long_csv(header, format_row):
    rows = [
        format_row(name, number, score)
        for name, row in zip(STUDENT_NAMES, SCORES, strict=True)
        for number, score in enumerate(row, 1)
    ]
    return "\n".join([header, *rows])


def build_repeated_header(template):
    return "Name," + ",".join(template.format(stem) for stem in ("Sums", "Primes", "Halves"))


def assert_expected_responses(responses):
    assert (responses.students, responses.scores.tolist(), responses.problems) == (STUDENT_NAMES, SCORES, [])


INFERRED_CASES = {
    "score and max": build_wide_csv(build_repeated_header("{0} Score,{0} Max"), lambda s: f"{2 + s},3"),
    "max first, as prefixes": build_wide_csv(
        build_repeated_header("Max {0},Points {0}"), lambda s: f"3,{2 + s}"
    ),
    "bare and out of": build_wide_csv(build_repeated_header("{0},{0} (out of)"), lambda s: f"{2 + s},3"),
    "bare and worth": build_wide_csv(build_repeated_header("{0},{0} points"), lambda s: f"{2 + s},3"),
    "view counts": build_wide_csv(build_repeated_header("{0}_views,{0}_score"), lambda s: f"{1 - s},{s}"),
    "answer and key": build_wide_csv(
        build_repeated_header("{0} answer,{0} correct answer"), lambda s: f"{6 + s},7"
    ),
    "points row": build_wide_csv("Name,Q1,Q2,Q3", lambda s: f"{2 + s}", "Points,3,3,3"),
    "unlabelled points row": build_wide_csv("Name,Q1,Q2,Q3", lambda s: f"{2 + s}", ",3 pts,3 pts,3 pts"),
    "total points row last": build_wide_csv("Name,Q1,Q2,Q3", lambda s: f"{2 + s}") + "\nTotal points,3,3,3",
    "total points are sums": build_wide_csv("Name,Q1,Q2,Q3", str) + "\nTotal points,2,2,2",
    "full marks above the headings": "Max points,3,3,3\n"
    + build_wide_csv("Name,Q1,Q2,Q3", lambda s: f"{2 + s}"),
    "total possible row": build_wide_csv("Name,Q1,Q2,Q3", lambda s: f"{2 + s}", "Total possible,3,3,3"),
    "total row on top": build_wide_csv("Name,Q1,Q2,Q3", str, "Total,2,2,2"),
    "some headed maximums": build_wide_csv(
        "Name,Q1 (3 pts),Q2 [3 marks],Q3 out of 3 pts", lambda s: f"{2 + s}"
    ),
    "long, problem ids": build_long_csv("user_id,problem_id,correct,hints", "{},70{},{},0".format),
    "long, text and id": build_long_csv("student,question,item_id,score", "{},Add,{},{}".format),
    "long, unknown item heading": build_long_csv("student,kysymys,score", "{},Q{},{}".format),
    "long, unknown student heading": build_long_csv("item,topic,who,score", "Q{1},sums,{0},{2}".format),
    "long, out of": build_long_csv("student,item,out of,mark", lambda n, i, s: f"{n},Q{i},3,{2 + s}"),
    "long, points beside score": build_long_csv(
        "student,item,score,points", lambda n, i, s: f"{n},{i},{2 + s},3"
    ),
    "long, flag beside max": build_long_csv("student,item,correct,max points", "{},Q{},{},5".format),
    "long, max by student": build_long_csv(
        "student,item,score,max", lambda n, i, s: f"{n},Q{i},{len(n) - 1 + s},{len(n)}"
    ),
    "long, key by student": build_long_csv(
        "student,item,response,correct answer", lambda n, i, s: f"{n},Q{i},{n if s else 'x'},{n}"
    ),
}


@pytest.mark.parametrize("content", INFERRED_CASES.values(), ids=INFERRED_CASES)
def test_plain_layout_is_read_without_a_mapping(content):
    assert_expected_responses(read_csv_text(content))


def test_grouped_columns_are_named_by_stem_and_match_by_header():
    content = INFERRED_CASES["score and max"]
    assert read_csv_text(content).items == ("Sums", "Primes", "Halves")
    assert read_csv_text(content, File("q.csv", "item,add\nPrimes Score,1\n")).scores.tolist() == [
        [0],
        [1],
        [1],
    ]


def test_row_labelled_max_sets_maximum_scores_only_if_no_student_reaches_them():
    assert read_csv_text(build_wide_csv("Name,Q1,Q2,Q3", str, "Max,3,3,3")).scores.tolist() == [[0, 0, 0]] * 3
    assert read_csv_text(build_wide_csv("Name,Q1,Q2,Q3", str, "Max,1,1,1")).students == [
        "Max",
        *STUDENT_NAMES,
    ]


def test_first_student_row_is_not_parsed_as_header():
    content = "Name,Capital?,,,River?\na,Paris,Oak,Elm,Nile\nb,Rome,Elm,Elm,Nile\nc,Paris,Oak,Oak,Po"
    assert read_csv_text(content, key="Paris,Oak,Elm,Nile").scores.tolist() == [
        [1, 1, 1, 1],
        [0, 0, 1, 1],
        [1, 1, 0, 0],
    ]


def test_two_questions_taken_twice_are_not_a_long_table():
    assert read_csv_text("student,test,add,carry\na,pre,0,1\na,post,1,1\nb,pre,0,0\nb,post,1,0").items == (
        "add",
        "carry",
    )


def test_question_number_names_an_item_rather_than_its_text():
    content = build_long_csv("student,question text,question number,score", "{0},Add {1},{1},{2}".format)
    assert read_csv_text(content).items == ("1", "2", "3")


MAPPED_CASES = {
    "long": (
        build_long_csv("tehtävä,oppilas,pisteet,enintään", lambda n, i, s: f"T{i},{n},{2 + s},3"),
        {"columns": "oppilas=student; tehtävä=question; pisteet=score; enintään=maximum"},
    ),
    "long without headings for the roles": (
        build_long_csv("a,b,c", "{},{},{}".format),
        {"columns": {"#1": "student", "#2": "question", "#3": "score"}},
    ),
    "wide with a range": (
        build_wide_csv("id,age,year,level", str),
        {"columns": "age..level=question"},
    ),
    "wide with maximum columns": (
        build_wide_csv("Name,a,b,c,d,e,f", lambda s: f"{2 + s},3"),
        {"columns": "b=maximum; d=maximum; f=maximum"},
    ),
    "rows by number and label": (
        build_wide_csv("Name,Q1,Q2,Q3", lambda s: f"{2 + s}", "Enintään,3,3,3", "Testi,0,0,0"),
        {"rows": {2: "maximum", "Testi": "ignore"}},
    ),
    "key row": (build_wide_csv("Name,Q1,Q2,Q3", "BA".__getitem__, "Malli,A,A,A"), {"rows": "2=key"}),
    "heading row": (build_wide_csv("a,b,c,d", str, "x,y,z,w", "Name,Q1,Q2,Q3"), {"rows": "3=headings"}),
    "transposed": ("topic,Ada,Ben,Cy\nsums,1,0,1\nprimes,0,1,1\nhalves,1,1,0", {"transpose": True}),
}


@pytest.mark.parametrize(("content", "mapping"), MAPPED_CASES.values(), ids=MAPPED_CASES)
def test_mapping_reads_a_layout_that_is_not_inferred(content, mapping):
    assert_expected_responses(read_csv_text(content, **mapping))


def test_long_table_in_an_unknown_language_is_refused_with_the_option_to_use():
    with pytest.raises(InputError, match=r"row for each answer.*\(columns\)"):
        read_csv_text(MAPPED_CASES["long"][0])


def test_explicit_roles_override_inferred_roles():
    content = "id,who,Kurs,class,phone,Q1,Q2,Q3\n1,Total,7A,x,555,1,0,1\n2,Key,7B,y,556,0,1,1\n"
    responses = read_csv_text(
        content, columns="who=student; Kurs=class; phone=ignore; Q3=detail", rows="2=student; 3=student"
    )
    assert (responses.students, responses.items) == (["Total", "Key"], ("Q1", "Q2"))
    assert responses.roster["class"] == ["7A", "7B"] and "phone" not in responses.roster


def test_student_column_overrides_the_inferred_column_in_a_long_table():
    content = build_long_csv("id,player,item,score", lambda n, i, s: f"{n}{i},{n},Q{i},{s}")
    assert_expected_responses(read_csv_text(content, student_column="player"))


def test_mapping_of_student_columns_keeps_an_export_recognised():
    path = shared_data.get_path("exports", "canvas_classic.csv")
    inferred_responses, mapped_responses = read(path), read(path, columns="section=ignore", rows={})
    assert "section" in inferred_responses.roster and "section" not in mapped_responses.roster
    assert (mapped_responses.layout, mapped_responses.scores.tolist()) == (
        inferred_responses.layout,
        inferred_responses.scores.tolist(),
    )


def test_private_column_is_kept_only_if_it_is_given_a_role():
    content = "id,location,Q1\na,north,1\nb,south,0\n"
    assert read_csv_text(content).roster == {} and has_notice(read_csv_text(content), "for privacy: location")
    assert read_csv_text(content, columns="location=class").roster == {"class": ["north", "south"]}


@pytest.mark.parametrize(("repeats", "expected_score"), [("first", 0), ("last", 1)])
def test_times_of_single_answers_order_the_attempts(repeats, expected_score):
    content = (
        "student,item,score,when\nAda,Q1,1,2026-03-12 09:30\nAda,Q1,0,2026-03-12 09:00\n"
        "Ada,Q2,1,2026-03-12 09:01\nAda,Q2,1,2026-03-12 09:31\n"
    )
    assert read_csv_text(content, columns="when=attempt", repeats=repeats).scores.tolist() == [
        [expected_score, 1]
    ]


def test_selected_worksheet_is_read_even_if_a_larger_one_is_unparseable():
    log_rows = [["student", "skill", "correct"], *([name, 1, 1] for name in STUDENT_NAMES * 9)]
    workbook = build_xlsx(log=log_rows, scores=[["name", "Q1", "Q2", "Q3"], ["Ada", *SCORES[0]]])
    assert load(workbook, Q_FILE, tab="scores").scores.tolist() == SCORES[:1]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"columns": "Q9=question"}, 'no column "Q9".*Name, Q1'),
        ({"columns": "Q1=pupil"}, "Option columns: .*'student'"),
        ({"columns": "Q1"}, "Option columns: .*not understood"),
        ({"columns": "Q1=question; Q2=question; Q3=score"}, "one question column and one score column"),
        ({"columns": "Name=maximum"}, "no question of its own"),
        ({"rows": "99=key"}, 'no row "99"'),
        ({"rows": "2=ignore; 3=ignore; 4=ignore"}, "no students"),
    ],
)
def test_invalid_mapping_names_the_cause(mapping, message):
    with pytest.raises(InputError, match=message):
        read_csv_text(build_wide_csv("Name,Q1,Q2,Q3", str), **mapping)
