from pathlib import Path

import pytest

from skillsight.serialization.dataset import deserialize_dataset
from skillsight_server.models import JobFile
from tests.support.quiz_api import QuizClient
from tests.support.servers import wait_until

RESPONSES_CSV = "student,Q1,Q2,Q3,Q4\nana,1,1,0,0\nbo,1,1,1,1\ncy,0,0,1,1\ndi,0,0,0,0\ned,1,0,1,1\n"
Q_CSV = "item,Adding,Sharing\nQ1,1,0\nQ2,1,0\nQ3,0,1\nQ4,0,1\n"


@pytest.fixture
def post_files(client, run_jobs):
    """POST `files` (paths or CSV text), run the queued job and return its final JSON representation."""

    def post_files(url, data=None, **files):
        multipart_files = {
            key: (file.name, file.read_bytes()) if isinstance(file, Path) else (f"{key}.csv", file.encode())
            for key, file in files.items()
            if file
        }
        response = client.post(url, files=multipart_files, data=data)
        assert response.status_code == 202, response.text
        run_jobs()
        job_path = f"/api/jobs/{response.json()['id']}"
        wait_until(
            lambda: client.get(job_path).json()["ended_at"]
        )  # In browser tests, the embedded worker may have claimed the job.
        return client.get(job_path).json()

    return post_files


@pytest.fixture
def create_assessment(post_files):
    """Create an assessment and return its URL path; the API path adds the prefix /api."""

    def create_assessment(file=RESPONSES_CSV, q=Q_CSV, **data):
        job = post_files("/api/assessments", data, file=file, q=q)
        assert job["state"] == "done", job["error"]
        return f"/assessments/{job['outcome']['assessment_id']}"

    return create_assessment


@pytest.fixture
def get_queued_dataset(client, db):
    """Enqueue a fit of the assessment, cancel the job and return its input Dataset."""

    def get_queued_dataset(assessment_path, **options):
        response = client.post(f"/api{assessment_path}/fits", json=options)
        assert response.status_code == 202, response.text
        job_id = response.json()["job"]["id"]
        data = deserialize_dataset(db.get_one(JobFile, (job_id, "dataset")).content)
        client.post(f"/api/jobs/{job_id}/cancel")
        return data

    return get_queued_dataset


@pytest.fixture
def create_quizzes(client, run_jobs, database):
    """Create an assessment from a mapping of file names to texts, and return its QuizClient."""
    return lambda files: QuizClient(client, run_jobs, database, files)
