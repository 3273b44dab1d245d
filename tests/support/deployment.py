"""A test deployment: the production commands run as subprocesses, bound to loopback."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import psutil
import yaml

from skillsight_server.models import Fit
from skillsight_server.services import results
from tests.support.servers import find_free_port, wait_until

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
PASSWORD = "four plain words here"
# A fit of about one second, long enough to interrupt.
SLOW_FIT_OPTIONS = {"model": "dina", "engine": "mcmc", "chains": 2, "iterations": 10_000, "threads": 1}


class ServerProcess:
    """A subprocess with stdout and stderr redirected to a file in `log_directory`."""

    def __init__(self, command, log_directory, environment=None):
        self.command, self.log = command, log_directory / f"{len(list(log_directory.iterdir()))}.log"
        inherited_environment = {
            name: value for name, value in os.environ.items() if not name.startswith("SKILLSIGHT_")
        }
        self.environment = inherited_environment | {
            name: str(value) for name, value in (environment or {}).items()
        }
        self.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                self.command, cwd=self.log.parent, env=self.environment, stdout=log, stderr=subprocess.STDOUT
            )

    def wait_for_output(self, pattern):
        def search_log():
            has_exited = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not has_exited, self.log.read_text()
            return match

        return wait_until(search_log, seconds=400)[0]

    def get_process_tree(self):
        return [self.process, *self.process.children(recursive=True)] if self.process.poll() is None else []

    def kill(self):
        """Sends SIGKILL to the process tree, so no shutdown handler runs."""
        for process in self.get_process_tree():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Deployment(contextlib.ExitStack):
    """Runs each docker-compose.yml service with its `command` and `environment`, on free loopback ports."""

    is_installed = bool(shutil.which("redis-server"))

    def __init__(self, postgres, log_directory, **settings):
        super().__init__()
        self.postgres, self.log_directory, self.settings = postgres, log_directory, settings
        self.port, self.redis_port = find_free_port(), find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.database_url = postgres.create_database()
        self.services = yaml.safe_load(self._interpolate_compose(COMPOSE_FILE.read_text()))["services"]

    def _interpolate_compose(self, compose_text):
        variables = {"POSTGRES_PASSWORD": "test", "REDIS_PASSWORD": "test", "SKILLSIGHT_PUBLIC_URL": self.url}
        innermost_variable = re.compile(r"\$\{(\w+)(?::[-?]([^{}]*))?\}")
        while innermost_variable.search(compose_text):
            compose_text = innermost_variable.sub(
                lambda match: variables.get(match[1], match[2]), compose_text
            )
        for compose_value, test_value in {
            "postgresql://skillsight:test@postgres:5432/skillsight": self.database_url,
            "redis:6379": f"127.0.0.1:{self.redis_port}",
            "0.0.0.0": "127.0.0.1",
            "8000": str(self.port),
        }.items():
            assert compose_value in compose_text
            compose_text = compose_text.replace(compose_value, test_value)
        return compose_text

    def start_service(self, service, command=None, *extra_arguments):
        environment = self.services[service]["environment"] | {
            f"SKILLSIGHT_{name.upper()}": str(value) for name, value in self.settings.items()
        }
        process = ServerProcess(
            [*(command or self.services[service]["command"]), *extra_arguments],
            self.log_directory,
            environment,
        )
        self.callback(process.kill)
        return process

    def is_healthy(self, service):
        _, *command = self.services[service]["healthcheck"]["test"]
        extra_arguments = ["-p", str(self.redis_port)] if service == "redis" else []
        return self.start_service(service, [command[0], *extra_arguments, *command[1:]]).process.wait() == 0

    def start_all(self, worker_count=1):
        self.redis = self.start_service("redis", None, "--port", str(self.redis_port), "--bind", "127.0.0.1")
        assert self.start_service("migrate").process.wait() == 0
        self.redis.wait_for_output("Ready to accept")
        self.web, self.workers = (
            self.start_service("web"),
            [self.start_service("worker") for _ in range(worker_count)],
        )
        self.admin = self._accept_invitation(
            self.web.wait_for_output(r"http\S+/password/\S+"), email="admin@example.edu"
        )
        wait_until(lambda: self.admin.get("/ready").json()["workers"] == 2 * worker_count, seconds=400)
        return self

    def create_teacher(self, name):
        invitation = self.admin.post("/api/admin/users", json={"email": f"{name}@example.edu"})
        return self._accept_invitation(invitation.json()["url"])

    def _accept_invitation(self, link, **form_fields):
        client = self.enter_context(create_http_client(self.url))
        assert client.post(link, data={"password": PASSWORD} | form_fields).status_code == 303
        return client


def create_http_client(url):
    # Keep-alive would race with the server closing idle connections.
    return httpx2.Client(base_url=url, timeout=120, trust_env=False, headers={"connection": "close"})


def get_job_status(client, job):
    return client.get(f"/api/jobs/{job['id']}").raise_for_status().json()


def wait_for_job_end(client, job, seconds=300):
    def get_ended_job():
        status = get_job_status(client, job)
        return status if status["ended_at"] else None

    return wait_until(get_ended_job, seconds)


def upload_assessment(client, responses, q):
    """Uploads `responses` and `q`, waits for the import job and returns the assessment id."""
    files = {"file": ("responses.csv", responses), "q": ("q.csv", q)}
    job = wait_for_job_end(client, client.post("/api/assessments", files=files).raise_for_status().json())
    assert job["state"] == "done", job["error"]
    return job["outcome"]["assessment_id"]


def start_fit(client, assessment_id, **options):
    """Enqueues a fit with `options` and returns its job."""
    return (
        client.post(f"/api/assessments/{assessment_id}/fits", json=options).raise_for_status().json()["job"]
    )


def load_stored_result(database, job):
    """The stored result of a finished fit, without its duration."""
    assert job["state"] == "done", job["error"]
    with database.open_session() as db:
        result = results.load_result(results.get_result_reader(db, db.get_one(Fit, job["fit_id"]))).to_dict()
    del result["fit"]["seconds"]
    return result


def simulate_csv_files(rng, student_count=30, item_count=20, skill_count=4):
    """The text of a responses file and of its Q-matrix."""
    q = rng.random((item_count, skill_count)) < 0.2
    q[range(item_count), [item % skill_count for item in range(item_count)]] = True
    has_skill = (rng.random((student_count, 1, skill_count)) < 0.6) >= q
    scores = rng.random((student_count, item_count)) < 0.15 + 0.75 * has_skill.all(axis=2)

    def format_csv(id_header, rows, columns, cells):
        lines = [
            [id_header, *columns],
            *([row, *row_cells] for row, row_cells in zip(rows, cells.astype(int).tolist(), strict=True)),
        ]
        return "\n".join(",".join(map(str, line)) for line in lines)

    item_names = [f"Q{item + 1}" for item in range(item_count)]
    return (
        format_csv("student", [f"pupil-{n:06}-x" for n in range(student_count)], item_names, scores),
        format_csv("item", item_names, [f"skill {n + 1}" for n in range(skill_count)], q),
    )
