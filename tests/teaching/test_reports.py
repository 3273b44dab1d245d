import io
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
from pypdf import PdfReader

from skillsight.data import Dataset, QMatrix
from skillsight.data.qmatrix import QRow
from skillsight.exports import outputs, student_reports
from skillsight.formatting import format_probability
from skillsight.results.diagnosis import Diagnosis, Thresholds
from skillsight.teaching import report_content
from skillsight.teaching.report_types import ReportContext
from tests.support.school_fits import MARKUP, NAMES, fit_school
from tests.support.simulated_data import SimulationDesign, simulate_dataset

BINARY_Q = QMatrix.from_array(np.array([[1, 0], [0, 1], [1, 1]]), ["Q1", "Q2", "Q3"], ["add", "share"])


def build_student_report(
    mastery, profile, scores=(1, 0, 0), q=BINARY_Q, thresholds=(0.2, 0.8), notes=None, **arrays
):
    """Builds one student's report from the given `mastery`, `profile` and other `Diagnosis` arrays."""
    default_fields = {"is_assessed": [True, True], "is_identified": [True, True], "profile_probability": 0.4}
    diagnosis_fields = default_fields | {"mastery": mastery, "profile": profile} | arrays
    diagnosis = Diagnosis(**{name: np.array([row]) for name, row in diagnosis_fields.items()})
    data = Dataset(["ana"], np.array([scores], np.int8), q, labels={"Q1": "Two and two"})
    return report_content.build_reports(
        data, diagnosis, ReportContext("Quiz", Thresholds(*thresholds), notes or {})
    )[0]


def build_school_reports(**options):
    return report_content.build_reports(
        fit_school().data, fit_school().diagnosis, ReportContext("Quiz", **options)
    )


def extract_page_texts(document):
    return [page.extract_text() for page in PdfReader(io.BytesIO(document)).pages]


def test_build_reports_includes_mastery_status_evidence_and_next_steps():
    student_report = build_student_report(
        [0.95, 0.1], [1, 0], notes={"share": {"next_step": "Deal out counters."}}
    )
    assert [
        (skill_row["call"], skill_row["chance"], skill_row["evidence"])
        for skill_row in student_report["skills"]
    ] == [
        ("mastered", "95%", ["Right: Q1", "Missed, but also needed another skill: Q3"]),
        ("not yet", "10%", ["Missed: Q2, Q3"]),
    ]
    assert student_report["next_steps"] == [{"skill": "share", "text": "Deal out counters."}]
    assert student_report["questions"] == [{"mark": "right", "text": "Q1: Two and two"}]
    assert len(student_report["notes"]) == 1


def test_build_reports_applies_custom_thresholds_to_statuses_and_notes():
    student_report = build_student_report([0.85, 0.25], [1, 0], thresholds=(0.3, 0.9))
    assert [skill_row["call"] for skill_row in student_report["skills"]] == ["unsure", "not yet"]
    assert "90% or more" in student_report["notes"][0]


def test_format_probability_never_rounds_across_threshold_or_to_0_or_1():
    assert [format_probability(p) for p in (0.799, 0.8, 0.201, 0.29, 1, 0)] == [
        "79%",
        "80%",
        "21%",
        "29%",
        ">99%",
        "<1%",
    ]


def test_build_reports_adds_note_when_map_profile_differs_from_mastery_statuses():
    assert build_student_report([0.9, 0.45], [1, 1])["notes"][1] == (
        "Skill by skill, you have mastered: “add”. "
        "Taking them together, your likeliest set of skills is: “add” and “share” (40% chance)."
    )


def test_build_reports_adds_notes_for_tied_profiles_and_unidentified_skills():
    notes = " ".join(build_student_report([0.1, 0.5], [0, -1], is_identified=[True, False])["notes"])
    assert "could not measure “share”" in notes
    assert "is a tie: it is as likely with “share” as without" in notes


def test_build_reports_names_strategy_with_high_probability():
    rows = [QRow("Q1", (1, 0), "count"), QRow("Q1", (0, 1), "halve")]
    student_report = build_student_report(
        [0.9, 0.1], [1, 0], [1], QMatrix(BINARY_Q.skills, tuple(rows)), strategies=[0.9, 0.1]
    )
    assert "likely able to use count: " in student_report["notes"][-1]


def test_build_reports_includes_skill_levels_and_partial_credit():
    rows = [QRow("Q1", (1, 0), step=1), QRow("Q1", (2, 1), step=2)]
    levels = [[0.1, 0.8, 0.1], [0.5, 0.5, 0]]
    student_report = build_student_report(
        [0.1, 0.5], [1, 0], [1], QMatrix(BINARY_Q.skills, tuple(rows)), levels=levels
    )
    assert student_report["skills"][0]["evidence"] == [
        "Likeliest level: 1 of 2 (80%)",
        "Right: Q1 step 1",
        "Missed: Q1 step 2",
    ]
    assert student_report["questions"] == [{"mark": "partly right", "text": "Q1: Two and two (1 of 2)"}]


def test_build_reports_sets_not_assessed_when_all_responses_for_skill_are_missing():
    all_missing_report, partly_missing_report = build_school_reports()[6:8]
    assert "no evidence" in all_missing_report["headline"]
    assert {skill_row["call"] for skill_row in all_missing_report["skills"]} == {"not assessed"}
    assert [skill_row["call"] == "not assessed" for skill_row in partly_missing_report["skills"]] == [
        True,
        False,
        False,
        True,
    ]


def test_report_details_omit_roster_columns_other_than_section():
    assert build_school_reports()[0]["details"] == "ID 007 · Class: 7A"


def test_render_combined_pdf_writes_one_page_per_student_in_order(monkeypatch):
    monkeypatch.setattr(student_reports, "BATCH_SIZE", 5)
    page_texts = extract_page_texts(
        student_reports.render_combined_pdf(build_school_reports(converged=False)[7:19])
    )
    assert [text.splitlines()[1] for text in page_texts] == [f"Pupil {number}" for number in range(7, 19)]
    assert all(text.count("Pupil") == 1 and "had not settled" in text for text in page_texts)


def test_render_combined_pdf_preserves_non_latin_names_and_escapes_markup():
    document = student_reports.render_combined_pdf(build_school_reports()[:6])
    text = subprocess.run(
        ["pdftotext", "-", "-"], input=document, capture_output=True, check=True
    ).stdout.decode()
    assert all(name in text for name in ("李明", "Zoë Ångström", MARKUP, "<i>Halving</i>"))
    fonts = subprocess.run(["pdffonts", "-"], input=document, capture_output=True, check=True).stdout.decode()
    assert all(script in fonts for script in ("CJK", "Devanagari"))
    assert set(NAMES[1]) <= set(text)


def test_render_report_archive_sanitizes_and_deduplicates_file_names():
    base_report = build_school_reports()[7]
    renamed_reports = [base_report | {"name": name, "student": name} for name in ("../Al", ".._al", "李明")]
    with zipfile.ZipFile(io.BytesIO(student_reports.render_report_archive(renamed_reports))) as archive:
        assert archive.namelist() == ["_Al.pdf", "_al ~2.pdf", "李明.pdf"]
        assert extract_page_texts(archive.read("_Al.pdf"))[0].splitlines()[1] == "../Al"


def test_render_report_writes_one_page_for_30_skills():
    data, true_profiles = simulate_dataset(SimulationDesign(), 1, seed=1, item_count=120, skill_count=30)
    data = replace(data, labels=dict.fromkeys(data.q.items, "Work out the answer to this question"))
    all_skills_mask = np.ones_like(true_profiles)
    diagnosis = Diagnosis(
        true_profiles * 0.9, true_profiles.astype(np.int8), np.ones(1), all_skills_mask, all_skills_mask
    )
    assert (
        len(
            extract_page_texts(
                student_reports.render_report(
                    report_content.build_reports(data, diagnosis, ReportContext("Exam"))[0]
                )
            )
        )
        == 1
    )


def test_write_outputs_returns_notice_when_student_count_exceeds_max_reports(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "MAX_REPORTS", 100)
    (notice,) = outputs.write_outputs(fit_school(), tmp_path, "Quiz")
    assert "at most 100 students" in notice
    assert {"students.csv", "tables.xlsx", "calibration.json"} <= {file.name for file in tmp_path.iterdir()}


def test_report_details_recognize_export_section_headers_and_omit_group():
    def get_report_details(**roster):
        result = fit_school()
        data = replace(result.data, roster={name: [value] * 150 for name, value in roster.items()})
        return report_content.build_reports(data, result.diagnosis, ReportContext("Quiz"))[0]["details"]

    assert get_report_details(SectionIDs="41", SectionNames="Period 2") == "ID 007 · Section: Period 2"
    assert get_report_details(QuizClass="7B") == "ID 007 · Class: 7B"
    assert get_report_details(group="control") == "ID 007"
