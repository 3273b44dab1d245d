"""Maps an OpenID Connect identity to an account."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import select

from skillsight_server.database import Session
from skillsight_server.errors import Forbidden
from skillsight_server.models import User
from skillsight_server.services import audit, credentials

type Claims = Mapping[str, Any]

# Entra ID never sends email_verified. Its optional claim xms_edov says that the domain's owner is verified.
VERIFICATION_CLAIMS = ("email_verified", "xms_edov")
# Some providers serialize a boolean claim as a string.
TRUE_VALUES = (True, "true", "True", "1")


def resolve_oidc_user(
    db: Session, claims: Claims, invitation: str | None, fetch_userinfo: Callable[[], Claims]
) -> User:
    """Return the account for `claims`. It must exist, since a provider may authenticate students too.

    `fetch_userinfo` is called only for a new subject whose ID token `claims` have no verified email.
    """
    subject = f"{claims['iss']} {claims['sub']}"
    connected_user = db.scalar(select(User).where(User.oidc_subject == subject))
    if connected_user and not connected_user.active:
        raise Forbidden("This account is suspended. Ask an admin.")
    link = credentials.find_credential(db, "password", invitation) if invitation else None
    if connected_user and not (link and link.user is connected_user):
        return connected_user
    if invitation:
        user = credentials.consume_credential(db, "password", invitation)
    else:
        user = _find_unconnected_user(
            db, _get_verified_email(claims) or _get_verified_email(fetch_userinfo())
        )
    if user is None:
        raise Forbidden("You have no account here yet. Ask an admin for an invitation, and open its link.")
    user.oidc_subject = subject
    if invitation:
        user.password_hash = None  # The link may be a reset of a compromised password.
    credentials.revoke_all_credentials(db, user)
    audit.record_action(db, user, "account", None, "connected single sign-on")
    return user


def _get_verified_email(claims: Claims) -> str | None:
    """The email and its verification must come from one response, as two responses may differ in email."""
    flags = [claims[name] for name in VERIFICATION_CLAIMS if claims.get(name) is not None]
    email = claims.get("email")
    is_verified = flags and all(flag in TRUE_VALUES for flag in flags)
    return email.lower() if is_verified and isinstance(email, str) else None


def _find_unconnected_user(db: Session, email: str | None) -> User | None:
    if email is None:
        raise Forbidden(
            "Your institution's sign-in did not confirm your email address. "
            "Open your invitation link instead, or ask an admin for one."
        )
    return db.scalar(select(User).where(User.active, User.oidc_subject.is_(None), User.email == email))
