"""User accounts. An admin distributes invitation and reset links, so no mail server is needed."""

import re

from sqlalchemy import delete, select, update

from skillsight.errors import InputError
from skillsight_server import disk_space
from skillsight_server.database import Session
from skillsight_server.errors import Forbidden, NotFound
from skillsight_server.models import Assessment, Job, User
from skillsight_server.services import audit, credentials, link_access, team_transfer

PASSWORD_LINK_LIFETIME_DAYS = 7
MAX_NAME_LENGTH = 100
MAX_EMAIL_LENGTH = 254


def validate_name(name: str) -> str:
    if not 0 < len(name := " ".join(name.split())) <= MAX_NAME_LENGTH:
        raise InputError(f"Give a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def validate_new_email(db: Session, email: str) -> str:
    email = email.strip().lower()
    if len(email) > MAX_EMAIL_LENGTH or not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise InputError("Give an email address, such as name@example.edu.")
    if db.scalar(select(User.id).where(User.email == email)):
        raise InputError(f"{email} already has an account.")
    return email


def get_user_by_email(db: Session, email: str) -> User:
    if user := db.scalar(select(User).where(User.email == email.strip().lower(), User.active)):
        return user
    raise InputError(f"No one here has the address {email}. Check it, or ask an admin to invite them.")


def list_users(db: Session) -> list[User]:
    return list(db.scalars(select(User).order_by(User.name)))


def get_user_by_id(db: Session, user_id: str) -> User:
    if user := db.get(User, user_id):
        return user
    raise NotFound


def invite_user(
    db: Session, admin: User, email: str, name: str = "", is_admin: bool = False
) -> tuple[User, str]:
    """Create an account. Return it with the path of its one-time password link."""
    email = validate_new_email(db, email)
    user = User(email=email, name=validate_name(name or email.partition("@")[0]), is_admin=is_admin)
    audit.record_action(db, admin, "account", None, f"invited {email}{' as an admin' if is_admin else ''}")
    path = create_password_link(db, user)
    db.flush()
    return user, path


def create_reset_link(db: Session, admin: User, user: User) -> str:
    audit.record_action(db, admin, "account", None, f"made a password link for {user.label}")
    return create_password_link(db, user)


def create_password_link(db: Session, user: User) -> str:
    """Replace any password link of `user` with a new one, and return its path."""
    credentials.revoke_credentials_by_kind(db, user, "password")
    return f"/password/{credentials.issue_credential(db, user, 'password', PASSWORD_LINK_LIFETIME_DAYS)}"


def update_user(db: Session, admin: User, user: User, is_admin: bool | None, is_active: bool | None) -> None:
    """Set `is_admin` and `is_active` unless None. Suspension revokes all credentials of `user`."""
    # This check also guarantees that at least one admin remains.
    if user.id == admin.id:
        raise Forbidden("Ask another admin to change your own account.")
    if is_admin is not None:
        user.is_admin = is_admin
        role = "an admin" if is_admin else "a user"
        audit.record_action(db, admin, "account", None, f"made {user.label} {role}")
    if is_active is not None:
        user.active = is_active
        verb = "restored" if is_active else "suspended"
        audit.record_action(db, admin, "account", None, f"{verb} {user.label}")
    if is_active is False:
        credentials.revoke_all_credentials(db, user)
        link_access.revoke_unauthorized_links(db, admin)


def delete_user(db: Session, admin: User, user: User) -> None:
    """Delete `user` and their assessments. Transfer their teams, and their jobs in other assessments."""
    if user.active:
        raise InputError("Suspend the account before deleting it.")
    for assessment in db.scalars(select(Assessment).where(Assessment.owner_id == user.id)):
        audit.record_action(db, admin, "deleted", assessment, "the assessment, with its owner's account")
    audit.record_action(db, admin, "account", None, f"deleted {user.label}")
    team_transfer.transfer_owned_teams(db, admin, user)
    assessment_owner_id = (
        select(Assessment.owner_id).where(Assessment.id == Job.assessment_id).scalar_subquery()
    )
    db.execute(
        update(Job)
        .where(Job.owner_id == user.id, Job.assessment_id.is_not(None))
        .values(owner_id=assessment_owner_id)
    )
    with disk_space.limit_deletion_journal(db):
        db.execute(delete(User).where(User.id == user.id))


def create_api_token(db: Session, user: User, name: str, days: int) -> str:
    name = validate_name(name)
    audit.record_action(db, user, "account", None, f"made the API token {name}")
    return credentials.issue_credential(db, user, "token", credentials.validate_lifetime_days(days), name)
