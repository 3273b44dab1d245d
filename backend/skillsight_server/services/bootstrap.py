"""One-time links for the first sign-in and for account recovery, printed only to the server's output."""

from sqlalchemy import or_, select

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.models import User
from skillsight_server.services import accounts, audit, credentials


def create_bootstrap_link(db: Session) -> str | None:
    """Return the path of a new one-time link, or None if every user has another sign-in method."""
    # The account without an email is the standalone user. On a server it becomes the first admin.
    user = db.scalar(select(User).where(User.email.is_(None)))
    has_sign_in_method = or_(User.password_hash.is_not(None), User.oidc_subject.is_not(None))
    has_admin = db.scalar(select(User.id).where(User.is_admin, User.active, has_sign_in_method))
    if has_admin and (db.settings.public_url or not user):
        return None
    user = user or User(name="Local user", is_admin=True)
    if db.settings.public_url:
        return accounts.create_password_link(db, user)
    credentials.revoke_credentials_by_kind(db, user, "sign-in")
    return f"/sign-in/{credentials.issue_credential(db, user, 'sign-in', days=1)}"


def create_recovery_link(db: Session, email: str | None) -> str:
    """Return the path of a password link for `email`, or of a bootstrap link if `email` is None."""
    if email:
        user = accounts.get_user_by_email(db, email)
        audit.record_action(db, user, "account", None, "was given a password link from the command line")
        return accounts.create_password_link(db, user)
    if path := create_bootstrap_link(db):
        return path
    raise InputError("Everyone here has an account. Say whose password to reset: skillsight link EMAIL.")
