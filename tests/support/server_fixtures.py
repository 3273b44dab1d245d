"""Server fixtures. Database tests run on SQLite and Postgres; browser tests run on SQLite only."""

import shutil

import numpy as np
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from skillsight.progress import ignore_progress
from skillsight_server import schema
from skillsight_server.app import create_app
from skillsight_server.database import Database
from skillsight_server.models import Assessment, Base, User
from skillsight_server.queue import claims, enqueueing
from skillsight_server.services import credentials
from skillsight_server.settings import Settings
from skillsight_server.web.access import get_cookie_name
from skillsight_worker import execution
from skillsight_worker.embedded import EmbeddedWorker
from skillsight_worker.registry import TASK_FUNCTIONS
from tests.support import job_kinds
from tests.support.deployment import get_job_status, simulate_csv_files, start_fit
from tests.support.servers import PostgresServer, serve_app


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        is_sqlite_only = "live_server_url" in metafunc.fixturenames or metafunc.definition.get_closest_marker(
            "sqlite_only"
        )
        metafunc.parametrize("backend", ["sqlite"] if is_sqlite_only else ["sqlite", "postgres"])


@pytest.fixture(scope="session")
def postgres():
    if not PostgresServer.is_installed:
        pytest.skip("Postgres is not installed")
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def sqlite_tables(tmp_path_factory):
    return create_migrated_database(Settings(data_dir=tmp_path_factory.mktemp("data"), database_url=None))


@pytest.fixture(scope="session")
def postgres_tables(postgres):
    return create_migrated_database(Settings(database_url=postgres.create_database()))


def create_migrated_database(settings):
    database = Database(settings)
    schema.migrate_database(database)
    return database


@pytest.fixture
def database(backend, request):
    """A database with empty tables. Override settings with @pytest.mark.settings(jobs_per_user=2)."""
    database = request.getfixturevalue(f"{backend}_tables")
    with database.engine.begin() as connection:
        for table in reversed(Base.metadata.sorted_tables):
            connection.execute(table.delete())
    original_settings, marker = database.settings, request.node.get_closest_marker("settings")
    database.settings = original_settings.model_copy(update=marker.kwargs if marker else {})
    yield database
    database.settings = original_settings


@pytest.fixture
def create_database(request, tmp_path_factory):
    """A factory for databases with no tables. `backend` is "sqlite" or "postgres"."""
    databases = []

    def create_database(backend):
        url = request.getfixturevalue("postgres").create_database() if backend == "postgres" else None
        databases.append(Database(Settings(database_url=url, data_dir=tmp_path_factory.mktemp("data"))))
        return databases[-1]

    yield create_database
    for database in databases:
        database.engine.dispose()


@pytest.fixture
def db(database):
    """A session separate from the app's. Commit before a request; call `db.expire_all()` after it."""
    with database.open_session() as session:
        yield session


@pytest.fixture
def app(database):
    return create_app(database, notify_queue=lambda queue_name: None)


@pytest.fixture
def anonymous_client(app):
    """A client that is not signed in."""
    return TestClient(app, base_url=app.state.settings.public_url or "http://127.0.0.1")


@pytest.fixture
def sign_in(app, database):
    """`sign_in("bo")` is a client signed in as bo@example.edu, whose row is its `.user`."""

    def sign_in(name, **columns):
        client = TestClient(app, base_url=app.state.settings.public_url or "http://127.0.0.1")
        with database.open_session() as db:
            email = f"{name}@example.edu"
            existing_user = db.scalar(select(User).filter_by(email=email))
            client.user = existing_user or User(name=name.title(), email=email, **columns)
            client.cookies[get_cookie_name(db.settings)] = credentials.issue_credential(
                db, client.user, "session", days=1
            )
            db.commit()
        return client

    return sign_in


@pytest.fixture
def client(sign_in):
    return sign_in("ada")


@pytest.fixture
def admin(sign_in):
    return sign_in("root", is_admin=True)


@pytest.fixture
def assessment(client, db):
    """An empty assessment owned by `client.user`."""
    db.add(assessment := Assessment(owner_id=client.user.id, name="Fractions"))
    db.commit()
    return assessment


@pytest.fixture
def run_jobs(database):
    """A function that runs every queued job synchronously in the test process."""

    def run_jobs():
        with database.open_session() as db:
            while claim := claims.claim_next_job(db, "quick") or claims.claim_next_job(db, "long"):
                execution.execute_job(database, claim, ignore_progress)

    return run_jobs


@pytest.fixture
def finished_fit_job(client, run_jobs):
    """The status of a finished fit job owned by `client.user`. Student ids start at pupil-000000-x."""
    responses, q = simulate_csv_files(np.random.default_rng(1))
    import_job = client.post(
        "/api/assessments", files={"file": ("r.csv", responses), "q": ("q.csv", q)}
    ).json()
    run_jobs()
    job = start_fit(client, get_job_status(client, import_job)["assessment_id"], model="dina", engine="em")
    run_jobs()
    return get_job_status(client, job)


@pytest.fixture
def enqueue_job(client, db, monkeypatch):
    """A function that enqueues a job whose `kind` is in `job_kinds.KINDS`."""
    for kind, function in job_kinds.KINDS.items():
        monkeypatch.setitem(TASK_FUNCTIONS, kind, function)

    def enqueue_job(kind, user=client.user, subject=None, seconds=1, memory=0, children=(), **arguments):
        job = enqueueing.enqueue_job(
            db,
            db.merge(user),
            kind,
            subject,
            arguments,
            seconds=seconds,
            memory_bytes=memory,
            child_specs=children,
        )
        db.commit()
        return job

    return enqueue_job


@pytest.fixture
def live_server_url(app, database):
    """The base URL of `app`, served on a loopback port with an `EmbeddedWorker`."""
    with EmbeddedWorker(database) as worker, serve_app(app) as base_url:
        app.state.notify_queue = worker.notify_queue
        yield base_url


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, live_server_url, client):
    """A Chromium page signed in as `client`, for `page.goto("/")`.

    A script error, a content security policy violation or a cross-origin request fails the test.
    """
    errors = []
    with browser.new_context(base_url=live_server_url) as context:
        context.set_default_timeout(120_000)
        context.add_cookies(
            [{"name": "skillsight", "value": client.cookies["skillsight"], "url": live_server_url}]
        )
        context.on("weberror", lambda event: errors.append(event.error))
        context.on(
            "console",
            lambda message: "Content Security Policy" in message.text and errors.append(message.text),
        )
        context.on(
            "request",
            lambda page_request: (
                page_request.url.startswith((live_server_url, "blob:")) or errors.append(page_request.url)
            ),
        )
        yield context.new_page()
    assert not errors
