from urllib.parse import urlsplit

import pytest

from skillsight.serialization.dataset import deserialize_dataset
from skillsight_server.models import JobFile
from tests.support.servers import wait_until


def format_quiz(*students, header="Name", items="Q1,Q2,Q3"):
    """A file of responses with one row for each of `students`, which are the cells under `header`."""
    patterns = ["1,0,1", "0,1,1", "1,1,0", "0,0,1", "1,1,1", "0,0,0"]
    rows = [f"{student},{patterns[index % len(patterns)]}" for index, student in enumerate(students)]
    return "\n".join([f"{header},{items}", *rows, ""])


class CourseClient:
    """The API of one assessment, whose page path is `path`."""

    def __init__(self, client, run_jobs, database):
        self.client, self.run_jobs, self.database = client, run_jobs, database
        self.path = "/assessments"

    def request(self, method, path="", expected_status=200, **arguments):
        response = self.client.request(method, f"/api{self.path}{path}", **arguments)
        assert response.status_code == expected_status, response.text
        return response.json() if response.content else None

    def upload_file(self, path, text, expected_state="done", **data):
        job_id = self.request("POST", path, 202, files={"file": ("file.csv", text.encode())}, data=data)["id"]
        self.run_jobs()
        wait_until(lambda: self.client.get(f"/api/jobs/{job_id}").json()["ended_at"])
        job = self.client.get(f"/api/jobs/{job_id}").json()
        assert job["state"] == expected_state, job["error"]
        return job["outcome"] or job["error"]

    def add_quiz(self, text, students=None):
        quiz_number = self.upload_file("/responses", text)["quiz"]
        if quiz_number > 1:
            self.request("PUT", f"/matches?quiz={quiz_number}", json={"students": students or {}})

    def import_roster(self, text, **data):
        return self.upload_file("/roster/import", text, **data)

    def list_students(self, **query):
        return {
            student["label"]: student for student in self.request("GET", "/roster", params=query)["students"]
        }

    def get_values(self, field):
        return {label: student[field] for label, student in self.list_students().items()}

    def list_proposals(self):
        proposals = self.request("GET", "/roster/proposals")["proposals"]
        return {
            (*sorted(student["label"] for student in pair["students"]), pair["reason"]) for pair in proposals
        }

    def pair_students(self, first_label, second_label, expected_status=200):
        ids = self.get_values("student_id")
        return self.request(
            "POST", "/roster/pairs", expected_status, json={"pairs": [[ids[first_label], ids[second_label]]]}
        )

    def unpair_rows(self, label, *quizzes):
        path = f"/roster/students/{self.get_values('student_id')[label]}/unpair"
        return self.request("POST", path, json={"quizzes": quizzes})

    def update_student(self, label, **changes):
        return self.request("PATCH", f"/roster/students/{self.get_values('student_id')[label]}", json=changes)

    def get_tagging(self):
        return self.request("GET", "/skills")["tagging"]

    def get_skills_by_item(self):
        return {row["item"]: sorted(row["needs"]) for row in self.get_tagging()["rows"]}

    def assign_skills(self, *skill_names):
        """Assign one of `skill_names` to each item, in round-robin order."""
        q_matrix_draft = self.get_tagging()
        known_names = [skill["name"] for skill in q_matrix_draft["skills"]]
        q_matrix_draft["skills"] += [{"name": name} for name in skill_names if name not in known_names]
        for index, row in enumerate(q_matrix_draft["rows"]):
            row["needs"] = {skill_names[index % len(skill_names)]: 1}
        self.request("PUT", "/skills", json=q_matrix_draft)

    def run_fit(self, **options):
        job = self.request("POST", "/fits", 202, json={"model": "dina", "engine": "em"} | options)["job"]
        self.run_jobs()
        job_path = f"/api/jobs/{job['id']}"
        wait_until(lambda: self.client.get(job_path).json()["ended_at"])
        job = self.client.get(job_path).json()
        assert job["state"] == "done", job["error"]
        return job["fit_id"]

    def fit_single_skill(self):
        self.assign_skills("Adding")
        return self.run_fit(structure="saturated")

    def publish_fit(self, fit_id=None):
        """Publish `fit_id`, by default a new fit, and return its id."""
        fit_id = fit_id or self.fit_single_skill()
        self.client.post(f"/api/fits/{fit_id}/publish").raise_for_status()
        return fit_id

    def create_links(self, **body):
        """Return the API path of each new link by its student's name."""
        links = self.request("POST", "/term-links", 201, json=body)
        return {link["name"]: "/api" + urlsplit(link["url"]).path for link in links}

    def build_dataset(self):
        self.assign_skills("Adding")
        job_id = self.request("POST", "/fits", 202, json={})["job"]["id"]
        with self.database.open_session() as db:
            data = deserialize_dataset(db.get_one(JobFile, (job_id, "dataset")).content)
        self.client.post(f"/api/jobs/{job_id}/cancel")
        return data

    def copy_course(self):
        copied_course = CourseClient(self.client, self.run_jobs, self.database)
        copied_course.path += "/" + self.request("POST", "/copy", 201, json={"name": "Next term"})["id"]
        return copied_course


@pytest.fixture
def create_course(client, run_jobs, database):
    def create_course(first_quiz, *later_quizzes):
        course = CourseClient(client, run_jobs, database)
        course.path += "/" + course.upload_file("", first_quiz)["assessment_id"]
        for quiz in later_quizzes:
            course.add_quiz(quiz)
        return course

    return create_course
