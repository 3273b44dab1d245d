import csv
import io
import zipfile

import pytest
from pypdf import PdfReader
from python_calamine import CalamineWorkbook
from sqlalchemy import select

from skillsight_server.models import AuditEntry, Fit, ReportFile, ResultPart
from skillsight_server.services import results
from skillsight_server.services.results import reports
from tests.support.school_fits import build_school_dataset, fit_school


def test_result_endpoint_round_trips_stored_result(get_json, fit_path):
    assert get_json(f"{fit_path}/result") == fit_school().to_dict()


def test_section_report_job_generates_pdf_and_download_is_audited(client, fit_path, run_posted_job, db):
    job = run_posted_job(f"{fit_path}/reports", data={"class": "7B"})
    file = client.get(f"/api{fit_path}/reports/{job['outcome']['file']}")
    page_texts = [page.extract_text() for page in PdfReader(io.BytesIO(file.content)).pages]
    assert len(page_texts) == 50 and all("Class: 7B" in text for text in page_texts)
    assert db.scalar(select(AuditEntry.description).filter_by(action="exported")) == "class reports"


@pytest.mark.sqlite_only
def test_reports_are_replaced_on_regeneration_and_deleted_on_threshold_change(
    client, store_result, run_posted_job, get_json
):
    stored_fit_path = store_result(fit_school().drop_rows(range(3, 150)))
    *_, job = (run_posted_job(f"{stored_fit_path}/reports", data={"format": "zip"}) for _ in range(2))
    (file,) = get_json(f"{stored_fit_path}/reports")
    file_names = zipfile.ZipFile(
        io.BytesIO(client.get(f"/api{stored_fit_path}/reports/{file['id']}").content)
    ).namelist()
    assert (file["id"], file_names) == (
        job["outcome"]["file"],
        ["李明 007.pdf", "محمد علي a_b_c.pdf", "प्रिया S3.pdf"],
    )

    client.put(f"/api{stored_fit_path}/cuts", json={"not_yet": 0.3, "mastered": 0.7})
    assert get_json(f"{stored_fit_path}/reports") == []


@pytest.mark.sqlite_only
def test_report_request_is_rejected_above_max_reports(client, fit_path, monkeypatch):
    monkeypatch.setattr(reports, "MAX_REPORTS", 100)
    assert "Choose one class" in client.post(f"/api{fit_path}/reports").json()["detail"]


@pytest.mark.sqlite_only
def test_student_link_exposes_only_the_linked_student(client, anonymous_client, fit_path):
    url = client.post(f"/api{fit_path}/links", json={"student": "S21"}).json()["url"]
    secret = url.rpartition("/")[2]
    pdf_text = (
        PdfReader(io.BytesIO(anonymous_client.get(f"/api/report/{secret}/pdf").content))
        .pages[0]
        .extract_text()
    )
    for text in (
        anonymous_client.get(f"/report/{secret}?id=S22").text,
        anonymous_client.get(f"/api/report/{secret}").text,
        pdf_text,
    ):
        assert text.count("Pupil") == text.count("Pupil 20") == 1
        assert fit_path not in text


@pytest.mark.sqlite_only
def test_csv_and_xlsx_tables_have_equal_headers_and_row_counts(client, fit_path, get_json):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(client.get(f"/api{fit_path}/tables.xlsx").content))
    assert workbook.sheet_names == [table["name"] for table in get_json(f"{fit_path}/tables")]
    for name in workbook.sheet_names:
        rows = list(
            csv.reader(
                io.StringIO(client.get(f"/api{fit_path}/tables/{name}.csv").content.decode("utf-8-sig"))
            )
        )
        worksheet_rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        assert (rows[0], len(rows)) == (worksheet_rows[0], len(worksheet_rows)), name
    assert [
        row[:2] for row in workbook.get_sheet_by_name("students", load_merged_cells=False).to_python()[1:]
    ] == [
        list(pair) for pair in zip(build_school_dataset().students, build_school_dataset().names, strict=True)
    ]


def test_delete_student_purges_results_and_reports_and_preserves_other_students(
    client, db, assessment, store_result, get_json, run_posted_job
):
    stored_fit_path = store_result(fit_school().drop_rows(range(12, 150)))
    run_posted_job(f"{stored_fit_path}/reports")
    results.cache_artifact(
        results.get_result_reader(db, db.get(Fit, stored_fit_path.removeprefix("/fits/"))),
        "misfits",
        b"Pupil 9",
    )
    db.commit()
    result_before = get_json(f"{stored_fit_path}/result")

    deletion_path = f"/api/assessments/{assessment.id}/delete-student"
    assert client.post(deletion_path, json={"student": "S1000"}).status_code == 404
    assert client.post(deletion_path, json={"student": "S10"}).status_code == 204
    db.commit()
    result_after = get_json(f"{stored_fit_path}/result")
    assert result_after["students"] == result_before["students"][:9] + result_before["students"][10:]
    assert result_after["items"] == result_before["items"]
    assert client.get(f"{stored_fit_path}/student?id=S10").status_code == 404
    assert get_json(f"{stored_fit_path}/student", id="S11")["name"] == "Pupil 10"
    assert not any(b"pupil 9" in part.lower() for part in db.scalars(select(ResultPart.first_chunk)))
    assert not db.scalars(select(ReportFile)).all()
