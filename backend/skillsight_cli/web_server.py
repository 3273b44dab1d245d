"""Starts the web process."""

import contextlib
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from html import escape

import uvicorn

from skillsight.errors import InputError
from skillsight_server import logs, schema
from skillsight_server.database import Database
from skillsight_server.queue.broker import Broker
from skillsight_server.services import bootstrap
from skillsight_server.settings import Settings
from skillsight_worker.embedded import EmbeddedWorker


def run_web_server(database: Database, host: str, port: int, browser: bool) -> None:
    settings = database.settings
    logs.configure_logging(log_requests=bool(settings.public_url))
    listener = _create_listener(host, port)
    schema.migrate_database(database)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), _start_workers(database) as notify_queue:
        # Deferred, so that the import overlaps with the embedded worker's start-up.
        from skillsight_server.app import create_app

        config = uvicorn.Config(
            create_app(database, notify_queue),
            log_level="warning",
            forwarded_allow_ips=settings.trusted_proxies,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        _print_startup_message(database, settings.public_url or _get_local_url(listener), browser)
        uvicorn.Server(config).run([listener])


@contextlib.contextmanager
def _start_workers(database: Database) -> Iterator[Callable[[str], None]]:
    """Yields the function that notifies a queue of a new job."""
    if database.settings.broker_url:
        yield Broker(database.settings.broker_url).notify_queue
    else:
        with EmbeddedWorker(database) as worker:
            worker.start_processes()
            yield worker.notify_queue


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _get_local_url(listener: socket.socket) -> str:
    host = "[::1]" if listener.family == socket.AF_INET6 else "127.0.0.1"
    return f"http://{host}:{listener.getsockname()[1]}"


def _print_startup_message(database: Database, base_url: str, browser: bool) -> None:
    with database.open_session() as db:
        path = bootstrap.create_bootstrap_link(db)
        db.commit()
    print(f"Skillsight is running at {base_url}", flush=True)
    if path:
        print(f"Sign in with this link, which works once: {base_url}{path}", flush=True)
    if path and browser and not database.settings.public_url:
        _open_link_in_browser(database.settings, base_url + path)


def _open_link_in_browser(settings: Settings, link: str) -> None:
    """Other local users can read process arguments, so the browser gets a private redirect file."""
    file = settings.create_private_file("skillsight-sign-in.html")
    file.write_text(f'<meta http-equiv="refresh" content="0;url={escape(link)}">', encoding="utf-8")
    threading.Thread(target=webbrowser.open, args=(file.resolve().as_uri(),), daemon=True).start()
