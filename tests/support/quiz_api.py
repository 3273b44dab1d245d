"""An API client for an assessment's quizzes and files."""

from skillsight_server.models import Assessment
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.identity.index import load_index
from tests.support.servers import wait_until


def build_form_export(questions, rows, date="2026/09/14"):
    """A Google Forms export. `rows` has each student's scores by the local part of their email."""
    headers = "".join(f",{text},{text} [Score],{text} [Feedback]" for text in questions)
    lines = [f"Timestamp,Username,Total score{headers}"]
    for student, scores in rows.items():
        cells = "".join(f",x,{score}.00 / 1," for score in scores)
        lines.append(f"{date} 9:00:00 AM GMT+1,{student}@x.org,{sum(scores)}.00 / {len(scores)}{cells}")
    return "\n".join(lines)


class QuizClient:
    """Creates an assessment from `files`, a mapping from file name to text."""

    def __init__(self, client, run_jobs, database, files):
        self.client, self.run_jobs, self.database = client, run_jobs, database
        self.path = "/api/assessments"
        self.assessment_id = self.upload("", files)["outcome"]["assessment_id"]
        self.path += f"/{self.assessment_id}"
        self.page_path = self.path.removeprefix("/api")

    def upload(self, route, files, client=None, **fields):
        """Return the finished job."""
        client = client or self.client
        multipart_files = [("file", (name, text.encode())) for name, text in files.items()]
        response = client.post(self.path + route, files=multipart_files, data=fields)
        assert response.status_code == 202, response.text
        self.run_jobs()
        job_path = f"/api/jobs/{response.json()['id']}"
        wait_until(lambda: client.get(job_path).json()["ended_at"])  # An embedded worker may have claimed it.
        return client.get(job_path).json()

    def add_quiz(self, text, **fields):
        job = self.upload("/responses", {"quiz.csv": text}, advance=True, **fields)
        assert job["state"] == "done", job["error"]
        return job["outcome"]

    def list_quizzes(self):
        return self.client.get(f"{self.path}/quizzes").json()

    def get_route(self, quiz_number):
        return f"/quizzes/{self.list_quizzes()[quiz_number - 1]['id']}"

    def send(self, method, quiz_number, suffix="", **body):
        return self.client.request(method, self.path + self.get_route(quiz_number) + suffix, json=body)

    def assign_missing_skills(self, *skills):
        """Assign one of `skills`, in order, to each item that requires no skill."""
        q_matrix_draft = self.client.get(f"{self.path}/skills").json()["tagging"]
        for row, skill in zip(
            [row for row in q_matrix_draft["rows"] if not row["needs"]], skills, strict=True
        ):
            row["needs"] = {skill: 1}
        known_skills = {skill["name"] for skill in q_matrix_draft["skills"]}
        q_matrix_draft["skills"] += [
            {"name": name} for name in dict.fromkeys(skills) if name not in known_skills
        ]
        self.client.put(f"{self.path}/skills", json=q_matrix_draft).raise_for_status()

    def get_skills_by_item(self):
        rows = self.client.get(f"{self.path}/skills").json()["tagging"]["rows"]
        return {row["item"]: "".join(row["needs"]) for row in rows}

    def build_dataset(self):
        with self.database.open_session() as db:
            return quizzes.build_dataset(db.get_one(Assessment, self.assessment_id))

    def get_student_ids(self):
        with self.database.open_session() as db:
            index = load_index(db.get_one(Assessment, self.assessment_id))
        return dict(zip(index.labels.to_list(), index.student_ids.tolist(), strict=True))

    def fit(self):
        options = {"model": "dina", "engine": "em"}
        self.client.post(f"{self.path}/fits", json=options).raise_for_status()
        self.run_jobs()

    def is_out_of_date(self):
        return self.client.get(f"{self.path}/fits").json()[0]["out_of_date"]
