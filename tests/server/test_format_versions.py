"""Data stored by a newer release is refused with a message, in the API and on pages."""

import gzip
import io
import json

import pytest
from sqlalchemy import select, text

from skillsight import InputError
from skillsight.serialization import archive
from skillsight_server import backup
from skillsight_server.models import Fit, Quiz, ResultPart, StoredResult
from skillsight_server.services import results

pytestmark = pytest.mark.sqlite_only


def assert_upgrade_required(response):
    assert response.status_code == 422
    assert "Upgrade Skillsight" in response.text


def test_a_newer_result_is_refused_and_can_be_deleted(client, finished_fit_job, db):
    stored_result = db.scalars(select(StoredResult)).one()
    stored_result.header = stored_result.header | {"version": stored_result.header["version"] + 1}
    db.commit()
    fit_path = f"/fits/{finished_fit_job['fit_id']}"
    for path in (fit_path, f"{fit_path}/students", f"/api{fit_path}/summary"):
        assert_upgrade_required(client.get(path))
    assert client.delete(f"/api{fit_path}").status_code == 204


@pytest.mark.parametrize("name", ["dataset", "result"])
def test_a_newer_result_part_is_refused(client, finished_fit_job, db, name):
    part = db.scalars(select(ResultPart).filter_by(name=name)).one()
    part.content = archive.pack_archive({"version": archive.VERSION + 1}, {})
    db.commit()
    assert_upgrade_required(client.get(f"/api/fits/{finished_fit_job['fit_id']}/result"))


def test_a_newer_cached_analysis_result_is_refused(client, finished_fit_job, db):
    results.cache_artifact(
        results.get_result_reader(db, db.get(Fit, finished_fit_job["fit_id"])),
        "finding m2",
        b'{"version": 99}',
    )
    db.commit()
    assert_upgrade_required(client.get(f"/api/fits/{finished_fit_job['fit_id']}/analyses/m2"))


@pytest.mark.parametrize("column", ["preview", "matches"])
def test_a_newer_preview_or_set_of_matches_is_refused(client, finished_fit_job, db, column):
    db.execute(text(f"UPDATE quizzes SET {column} = :value"), {"value": '{"version": 99}'})
    db.commit()
    path = f"/api/assessments/{finished_fit_job['assessment_id']}"
    assert_upgrade_required(client.get(f"{path}/matches?quiz=1"))
    assert client.delete(path).status_code == 204


def test_a_newer_upload_is_refused(client, finished_fit_job, db):
    db.scalars(select(Quiz)).one().upload = archive.pack_archive({"version": archive.VERSION + 1}, {})
    db.commit()
    assert_upgrade_required(client.post(f"/api/assessments/{finished_fit_job['assessment_id']}/fits"))


def test_a_newer_backup_is_refused(create_database):
    header = json.dumps({"format": backup.FORMAT, "version": backup.VERSION + 1})
    with pytest.raises(InputError, match="Upgrade Skillsight"):
        backup.restore_backup(create_database("sqlite"), io.BytesIO(gzip.compress(header.encode())))
