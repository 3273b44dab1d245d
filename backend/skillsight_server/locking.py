"""Serializes the transactions that change one assessment or start a job on it."""

from sqlalchemy import update

from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment


def lock_assessment(db: Session, assessment_id: str) -> Assessment:
    """Lock the assessment until the transaction ends, and return its current row.

    Every object loaded in `db` is expired, so later reads return the previous lock holder's changes.
    Call this before reading any row that the change depends on, and before locking a user or a job row.
    A second call in one transaction does nothing. Raises NotFound if the assessment was deleted.
    """
    if db.info.get("assessment_lock") != (db.get_transaction(), assessment_id):
        # SQLite ignores FOR UPDATE. A write takes its database lock, and the row lock on Postgres.
        statement = update(Assessment).where(Assessment.id == assessment_id).values(name=Assessment.name)
        if not db.scalar(statement.returning(Assessment.id).execution_options(synchronize_session=False)):
            raise NotFound
        db.flush()
        db.expire_all()
        db.info["assessment_lock"] = (db.get_transaction(), assessment_id)
    return db.get_one(Assessment, assessment_id)
