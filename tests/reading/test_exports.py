"""Export edge cases that the shared sample files do not cover."""

from dataclasses import replace

import pytest

from skillsight import InputError
from skillsight.reading import File, parse_upload, read, read_q_matrix
from skillsight.reading.source_rows import remove_rows
from skillsight.serialization.upload import deserialize_upload, serialize_upload
from tests.support import shared_data
from tests.support.reading import Q_FILE, get_prompt, has_notice, read_csv_text

MOODLE_GERMAN = """Nachname;Vorname;E-Mail-Adresse;Status;Begonnen am;Beendet;Dauer;Bewertung/3,00;\
F 1 /1,00;F 2 /2,00
Elm;Jörg;j@example.org;Beendet;2. März 2026 09:02;2. März 2026 09:20;18 min;2,00;1,00;1,00
Fir;Uta;u@example.org;Beendet;2. März 2026 09:02;2. März 2026 09:20;18 min;Bisher nicht bewertet;-;\
Bewertung notwendig
Yew;Kim;k@example.org;In Bearbeitung;2. März 2026 09:02;-;-;-;-;-
Gesamtdurchschnitt;;;;;;;2,00;0,50;1,00
"""
GOOGLE_SPANISH = """Marca temporal,Puntuación total,¿Quién eres?,¿Quién eres? [Puntuación],\
¿Quién eres? [Comentarios],\
Uno,Uno [Puntuación],Uno [Comentarios],Dos,Dos [Puntuación],Dos [Comentarios]
2026/03/02 9:10,1.00 / 3,Ana,-- / 0,,A,1.00 / 1,,algo,-- / 2,
2026/03/02 9:11,2.00 / 3,Luis,-- / 0,,,0.00 / 1,,otro,2.00 / 2,
"""
MICROSOFT_FRENCH = """ID,Heure de début,Heure de fin,Adresse de messagerie,Nom,Total points,Un,\
Points - Un,Commentaires - Un,\
Deux,Points - Deux,Commentaires - Deux,Avis,Points - Avis,Commentaires - Avis
1,2/3/26 9:00,2/3/26 9:20,a@example.org,Anne,2,A,2,,B,0,,bien,,
2,2/3/26 9:00,2/3/26 9:20,b@example.org,Luc,1,B,1,,C,0,,mal,,
"""
ZIPGRADE_OLD = """FirstName,LastName,StudentID,Stu1,Stu2,Stu3,Key1,Key2,Key3,EarnedPt1,EarnedPt2,\
EarnedPt3,PossPt1,PossPt2,PossPt3
Ada,Elm,7,C,A,,C,B,,1,1,0,1,2,0
Bo,Fir,0,A,B,,C,B,,0,2,0,1,2,0
"""
CANVAS_CLASSIC = """name,id,attempt,51: One,1.0,52: Two,2.0
Ada Elm,9000,2,A,1.0,B,2.0
Ada Elm,9000,1,A,1.0,C,0.0
"""
CANVAS_NEW = """Name,ID,Attempt,ItemID,ItemType,One,EarnedPoints,Status,\
ItemID,ItemType,Two,EarnedPoints,Status
Ada Elm,9000,1,31,choice,A,1.0,Graded,32,choice,C,0.0,Graded
"""
MIXED_VERSIONS = """FirstName,StudentID,Key Version,Stu1,PriKey1,Points1,Mark1,Stu2,PriKey2,Points2,Mark2,\
Stu3,PriKey3,Points3,Mark3
Ada,1,A,A,A,2,C,C,B,0,X,A,C,0,X
Bo,2,B,C,C,1,C,B,A,0,X,A,B,0,X
"""


@pytest.mark.parametrize(
    ("content", "students", "scores"),
    [
        (MOODLE_GERMAN, ["j@example.org", "u@example.org"], [[1, 0], [0, -1]]),
        (GOOGLE_SPANISH, ["Ana", "Luis"], [[1, -1], [0, 1]]),
        (MICROSOFT_FRENCH, ["a@example.org", "b@example.org"], [[1, 0], [0, 0]]),
        (ZIPGRADE_OLD, ["7", "Bo Fir"], [[1, 0], [0, 1]]),
    ],
    ids=["Moodle", "Google", "Microsoft", "ZipGrade"],
)
def test_translated_and_legacy_exports_are_detected_by_column_layout(content, students, scores):
    responses = read_csv_text(content)
    assert (responses.students, responses.scores.tolist(), responses.problems) == (students, scores, [])


def test_mixed_versions_require_versions_or_order_option():
    assert read_csv_text(MIXED_VERSIONS).scores.tolist() == [[1, 0, 0], [1, 0, 0]]
    with pytest.raises(InputError, match="mixes the versions A and B"):
        read_csv_text(MIXED_VERSIONS, Q_FILE).dataset()
    assert read_csv_text(MIXED_VERSIONS, Q_FILE, versions="same").dataset().scores.tolist() == [
        [1, 0, 0],
        [1, 0, 0],
    ]
    assert read_csv_text(MIXED_VERSIONS, Q_FILE, order="B=3,1,2").dataset().scores.tolist() == [
        [1, 0, 0],
        [0, 0, 1],
    ]
    q3_only_file = File("q.csv", "item,a\nQ3,1")
    assert read_csv_text(MIXED_VERSIONS, q3_only_file, order="B=3,1,2").dataset().scores.tolist() == [
        [0],
        [1],
    ]
    with pytest.raises(InputError, match="each number from 1 to 3 once"):
        read_csv_text(MIXED_VERSIONS, Q_FILE, order="B=1,1,2")


def test_answer_sheet_supports_key_per_version():
    content = "name,version,Q1,Q2\nKEY,A,A,B\nKEY,B,B,A\nAda,A,A,A\nBo,B,A,A\n"
    assert read_csv_text(content, versions="same").scores.tolist() == [[1, 0], [0, 1]]


def test_read_applies_repeats_absent_and_student_column_options():
    canvas_path, gradescope_path = (
        shared_data.get_path("exports", f"{name}.csv") for name in ("canvas_classic", "gradescope")
    )
    assert [
        read(canvas_path, repeats=repeat_policy).scores[0].sum()
        for repeat_policy in ("first", "last", "best")
    ] == [7, 12, 12]
    assert read(gradescope_path, absent="kept").names[-1] == "Abe Absent"
    assert read(canvas_path, student_column="sis_id").students[0] == "00700"


def test_first_attempt_is_selected_by_timestamp():
    rows = [
        f"Elm,Jo,j@example.org,Finished,{day} 9:02 AM,{points},{points}"
        for day, points in [("2 October 2026", 0), ("30 September 2026", 1)]
    ]
    assert read_csv_text(
        "\n".join(["Surname,First name,Email,State,Started,Grade/1.00,Q. 1 /1.00", *rows])
    ).scores.tolist() == [[1]]


def test_duplicate_names_without_id_are_retained_with_repeats_prompt():
    responses = read_csv_text(GOOGLE_SPANISH.replace("Luis", "Ana"))
    assert (responses.students, responses.names) == (["Ana (row 2)", "Ana (row 3)"], ["Ana", "Ana"])
    assert get_prompt(responses, "repeats").asks
    assert read_csv_text(GOOGLE_SPANISH.replace("Luis", "Ana"), repeats="first").students == ["Ana"]


def test_q_matrix_matches_items_by_number_or_text():
    data = read_csv_text(GOOGLE_SPANISH, File("q.csv", "item,a\ndos,1\nQuestion 1,1")).dataset()
    assert data.scores.tolist() == [[-1, 1], [1, 0]]
    assert has_notice(data, "dos is Q2")


def test_remove_rows_preserves_other_student_labels():
    def remove_student(upload, label):
        rows = upload.read_responses().source_rows
        table = remove_rows(upload.sheets[0], rows.labels.map_to_array(label.__eq__), rows)
        return deserialize_upload(serialize_upload(replace(upload, sheets=(table,))))

    upload = parse_upload(shared_data.get_path("exports", "canvas_classic.csv"))
    remaining_upload = remove_student(upload, "9000")
    assert b"Ulmus" not in serialize_upload(remaining_upload)
    assert remaining_upload.read_responses().students == upload.read_responses().students[1:]

    duplicate_name_upload = parse_upload(File("quiz.csv", GOOGLE_SPANISH.replace("Luis", "Ana")))
    assert remove_student(duplicate_name_upload, "Ana (row 2)").read_responses().students == ["Ana (row 3)"]


def test_anonymous_form_reads_name_from_question_column():
    content = (
        "ID,Start time,Completion time,Email,Name,Type your name here,Points - Type your name "
        "here,Two,Points - Two\n1,2/3/26 9:00,2/3/26 9:20,anonymous,,Anne,,B,1\n2,2/3/26 9:00,2/3/26 "
        "9:20,anonymous,,Luc,,C,0\n"
    )
    assert (read_csv_text(content).students, read_csv_text(content).scores.tolist()) == (
        ["Anne", "Luc"],
        [[1], [0]],
    )


def rearrange_columns(content, transform_row):
    return "\n".join(",".join(transform_row(line.split(","))) for line in content.splitlines())


@pytest.mark.parametrize("content", [CANVAS_CLASSIC, CANVAS_NEW, GOOGLE_SPANISH, MICROSOFT_FRENCH])
def test_read_raises_when_export_columns_are_reversed(content):
    with pytest.raises(InputError, match="Use the file as it was downloaded"):
        read_csv_text(rearrange_columns(content, reversed))


@pytest.mark.parametrize(
    ("content", "transform_row"),
    [
        (CANVAS_CLASSIC, lambda row: row[2:] + row[:2]),
        (CANVAS_NEW, lambda row: row[2:] + row[:2]),
        (MICROSOFT_FRENCH, lambda row: row[6:] + row[:6]),
        (MICROSOFT_FRENCH, lambda row: row[:9] + row[10:]),
        (GOOGLE_SPANISH, lambda row: [row[index] for index in (0, 2, 3, 6, 9)]),
    ],
)
def test_read_tolerates_moved_name_columns_and_deleted_response_columns(content, transform_row):
    original_responses, edited_responses = (
        read_csv_text(content),
        read_csv_text(rearrange_columns(content, transform_row)),
    )
    assert (edited_responses.names, edited_responses.labels) == (
        original_responses.names,
        original_responses.labels,
    )
    assert edited_responses.scores.tolist() == original_responses.scores.tolist()


def test_repeats_prompt_hint_names_student():
    assert get_prompt(read_csv_text(CANVAS_CLASSIC), "repeats").hint == "Ada Elm has more than one row."


def test_export_with_missing_item_adds_numbering_notice():
    assert has_notice(read_csv_text(CANVAS_NEW, read_q_matrix(Q_FILE)[0]), "numbered as they come")
    q2_only_matrix = read_q_matrix(File("q.csv", "item,a\nQ2,1"))[0]
    assert not has_notice(read_csv_text(CANVAS_NEW, q2_only_matrix, questions="Q2"), "numbered as they come")


def test_grid_fractions_are_not_parsed_as_google_forms_scores():
    content = "Timestamp,Name,Simplify [2/4],Simplify [3/9]\n2026/03/02,Ada,1/2,1/4\n"
    assert read_csv_text(content, key="Simplify [2/4]=1/2; Simplify [3/9]=1/3").scores.tolist() == [[1, 0]]
