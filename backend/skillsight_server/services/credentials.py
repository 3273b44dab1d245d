"""Sessions, API tokens and one-time links."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal, get_args

from sqlalchemy import Select, delete, select

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Credential, User, get_utc_now

# A "sign-in" link starts a session directly; a "password" link is an invitation or a reset.
CredentialKind = Literal["session", "token", "sign-in", "password"]
MAX_LIFETIME_DAYS = 365
MAX_LABEL_LENGTH = 200


def generate_secret() -> str:
    return secrets.token_urlsafe(32)


def compute_digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def validate_lifetime_days(days: int) -> int:
    if not 1 <= days <= MAX_LIFETIME_DAYS:
        raise InputError(f"Choose from 1 to {MAX_LIFETIME_DAYS} days.")
    return days


def issue_credential(db: Session, user: User, kind: CredentialKind, days: float, label: str = "") -> str:
    """Return a new secret. Only its digest is stored, so it cannot be retrieved again."""
    secret = generate_secret()
    expires_at = get_utc_now() + timedelta(days=days)
    db.execute(delete(Credential).where(Credential.user_id == user.id, Credential.expires_at < get_utc_now()))
    db.add(
        Credential(
            kind=kind,
            digest=compute_digest(secret),
            user=user,
            label=label[:MAX_LABEL_LENGTH],
            expires_at=expires_at,
        )
    )
    return secret


def _select_valid_credentials(kind: CredentialKind) -> Select[Credential]:
    return select(Credential).where(
        Credential.kind == kind, Credential.expires_at > get_utc_now(), Credential.user.has(User.active)
    )


def find_credential(db: Session, kind: CredentialKind, secret: str) -> Credential | None:
    return db.scalar(_select_valid_credentials(kind).where(Credential.digest == compute_digest(secret)))


def consume_credential(db: Session, kind: CredentialKind, secret: str) -> User | None:
    """Delete a one-time credential and return its user. Of concurrent calls, only one succeeds."""
    credential = find_credential(db, kind, secret)
    if credential and db.scalar(
        delete(Credential).where(Credential.id == credential.id).returning(Credential.id)
    ):
        return credential.user
    return None


def list_credentials(db: Session, user: User, kind: CredentialKind) -> list[Credential]:
    query = _select_valid_credentials(kind).where(Credential.user_id == user.id)
    return list(db.scalars(query.order_by(Credential.created_at.desc())))


def revoke_credential(db: Session, user: User, credential_id: str) -> None:
    statement = delete(Credential).where(Credential.user_id == user.id, Credential.id == credential_id)
    if not db.scalar(statement.returning(Credential.id)):
        raise NotFound


def revoke_credentials_by_kind(db: Session, user: User, *kinds: CredentialKind) -> None:
    db.execute(delete(Credential).where(Credential.user_id == user.id, Credential.kind.in_(kinds)))


def revoke_all_credentials(db: Session, user: User) -> None:
    """Revoke every session, token and link of `user`."""
    revoke_credentials_by_kind(db, user, *get_args(CredentialKind))
