"""Detects a full disk, and reserves the disk space that deletion requires."""

import contextlib
import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import text
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from skillsight.errors import InputError

RESERVE_FILE_NAME = "skillsight.reserve"
RESERVE_BYTES = 32 << 20
MIN_AVAILABLE_BYTES = 2 * RESERVE_BYTES
POSTGRES_DISK_FULL = "53100"
DISK_FULL_MESSAGE = (
    "The server's disk is full, so this was not saved. "
    "Delete assessments that you no longer need, or ask an admin to free some space."
)


class DiskFullError(InputError):
    def __init__(self) -> None:
        super().__init__(DISK_FULL_MESSAGE)


def is_disk_full_error(error: BaseException | None) -> bool:
    """Return whether `error`, or an error that caused it, is from a full disk."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == POSTGRES_DISK_FULL
        or is_disk_full_error(error.__cause__)
    )


def has_disk_space(db: Session) -> bool:
    if path := _get_sqlite_path(db):
        available_bytes = shutil.disk_usage(path).free + _get_free_page_bytes(db)
        return available_bytes >= MIN_AVAILABLE_BYTES
    # Postgres does not report free space. This query spills 1.4 MB to a temporary file, and logs no WAL.
    try:
        db.execute(text("SET LOCAL work_mem = '64kB'"))
        db.execute(text("SELECT count(*) FROM generate_series(1, 100000)"))
    except OperationalError as error:
        return not is_disk_full_error(error)
    finally:
        db.rollback()
    return True


def require_sqlite_disk_space(db: Session) -> None:
    """Raise DiskFullError if SQLite has less than MIN_AVAILABLE_BYTES, which deletion requires."""
    if _get_sqlite_path(db) and not has_disk_space(db):
        raise DiskFullError


def create_reserve(db: Session) -> None:
    """Allocate a file of RESERVE_BYTES in the SQLite file's directory, to delete when the disk is full."""
    if path := _get_sqlite_path(db):
        reserve_path = path.with_name(RESERVE_FILE_NAME)
        if not reserve_path.exists() and shutil.disk_usage(path).free > MIN_AVAILABLE_BYTES + RESERVE_BYTES:
            # Random bytes are incompressible, so a compressing file system allocates all RESERVE_BYTES.
            with contextlib.suppress(OSError):
                reserve_path.write_bytes(os.urandom(RESERVE_BYTES))


def release_reserve_if_full(sqlite_path: Path) -> None:
    """Every SQLite write needs space for its journal, even a deletion or an audit entry."""
    with contextlib.suppress(OSError):
        if shutil.disk_usage(sqlite_path).free < RESERVE_BYTES:
            sqlite_path.with_name(RESERVE_FILE_NAME).unlink()


@contextlib.contextmanager
def limit_deletion_journal(db: Session) -> Iterator[None]:
    """Wrap a large deletion. If its journal might not fit on the disk, this commits `db` on exit.

    With secure_delete, SQLite copies every deleted page to the journal before zeroing it. Free pages are
    not journaled when they are reused, so zeroing them in a second transaction needs almost no space.
    """
    path = _get_sqlite_path(db)
    if not path or shutil.disk_usage(path).free > path.stat().st_size + MIN_AVAILABLE_BYTES:
        yield
        return
    with _skip_zeroing_of_freed_pages(db):
        yield
    db.commit()
    db.execute(text("CREATE TABLE IF NOT EXISTS zeroed_pages (content BLOB)"))
    while free_bytes := _get_free_page_bytes(db):
        db.execute(
            text("INSERT INTO zeroed_pages VALUES (zeroblob(:size))"), {"size": min(free_bytes, 1 << 28)}
        )
    db.commit()
    with _skip_zeroing_of_freed_pages(db):
        db.execute(text("DROP TABLE IF EXISTS zeroed_pages"))
    db.commit()


@contextlib.contextmanager
def _skip_zeroing_of_freed_pages(db: Session) -> Iterator[None]:
    # The driver's connection can restore the setting even after a failed flush has rolled `db` back.
    connection = db.connection().connection.driver_connection
    assert connection
    connection.execute("PRAGMA secure_delete = FAST")
    try:
        yield
    finally:
        connection.execute("PRAGMA secure_delete = ON")


def _get_sqlite_path(db: Session) -> Path | None:
    url = db.get_bind().engine.url
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def _get_free_page_bytes(db: Session) -> int:
    return db.scalar(text("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"))
