"""Password authentication, changes and resets, with rate limiting."""

from datetime import timedelta
from functools import cache

from pwdlib import PasswordHash
from sqlalchemy import ColumnElement, delete, func, select

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.errors import NotFound, Throttled
from skillsight_server.models import SignInAttempt, User, get_utc_now
from skillsight_server.services import accounts, audit, credentials

PASSWORD_HASHER = PasswordHash.recommended()
MIN_PASSWORD_LENGTH = 12
THROTTLE_WINDOW_MINUTES = 15
# The lowest limit is per (account, client address), so that one attacker cannot lock the user out.
MAX_ATTEMPTS_PER_PAIR = 5
MAX_ATTEMPTS_PER_ACCOUNT = 30
MAX_ATTEMPTS_PER_ADDRESS = 100
INVALID_LINK_MESSAGE = "This link was used or has expired. Ask an admin for a new one."


def authenticate_user(db: Session, email: str, password: str, client_address: str) -> User:
    email = email.strip().lower()
    _record_attempt(db, email, client_address)
    user = db.scalar(select(User).where(User.email == email, User.active, User.password_hash.is_not(None)))
    # The dummy hash keeps the response time from revealing whether the account exists.
    is_valid = PASSWORD_HASHER.verify(password, (user and user.password_hash) or _get_dummy_hash())
    if not (user and is_valid):
        raise InputError("That email address and password do not match.")
    db.execute(
        delete(SignInAttempt).where(_build_account_condition(email), SignInAttempt.address == client_address)
    )
    return user


def change_password(
    db: Session,
    user: User,
    current_password: str,
    new_password: str,
    client_address: str,
    revoke_tokens: bool,
) -> None:
    if not (user.email and user.password_hash):
        raise InputError("This account has no password. An admin can give you a link to set one.")
    password_hash = _hash_new_password(new_password)
    authenticate_user(db, user.email, current_password, client_address)
    user.password_hash = password_hash
    credentials.revoke_credentials_by_kind(db, user, "session", "password")
    if revoke_tokens:
        credentials.revoke_credentials_by_kind(db, user, "token")
    audit.record_action(db, user, "account", None, "changed their password")


def get_user_by_link(db: Session, secret: str) -> User:
    """Return the user of the invitation or reset link with `secret`. Raises NotFound."""
    if link := credentials.find_credential(db, "password", secret):
        return link.user
    raise NotFound(INVALID_LINK_MESSAGE)


def set_password_by_link(db: Session, secret: str, password: str, name: str = "", email: str = "") -> User:
    """Accept an invitation or a reset, and revoke all other credentials and the OIDC identity."""
    user = get_user_by_link(db, secret)
    password_hash = _hash_new_password(password)
    user.email = user.email or accounts.validate_new_email(db, email)
    user.name = accounts.validate_name(name or user.name)
    user.password_hash = password_hash
    if not credentials.consume_credential(db, "password", secret):
        raise NotFound(INVALID_LINK_MESSAGE)
    user.oidc_subject = None
    credentials.revoke_all_credentials(db, user)
    db.execute(delete(SignInAttempt).where(_build_account_condition(user.email)))
    audit.record_action(db, user, "account", None, "set a password by link")
    return user


def _hash_new_password(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(
            f"Choose a password of at least {MIN_PASSWORD_LENGTH} characters. A few words make a good one."
        )
    return PASSWORD_HASHER.hash(password)


@cache
def _get_dummy_hash() -> str:
    return PASSWORD_HASHER.hash(credentials.generate_secret())


def _build_account_condition(email: str) -> ColumnElement[bool]:
    return SignInAttempt.account == credentials.compute_digest(email)


def _record_attempt(db: Session, email: str, client_address: str) -> None:
    """Record an attempt, or raise Throttled. It is committed first, so that concurrent attempts all count."""
    window_start = get_utc_now() - timedelta(minutes=THROTTLE_WINDOW_MINUTES)
    db.execute(delete(SignInAttempt).where(SignInAttempt.created_at < window_start))
    db.add(attempt := SignInAttempt(account=credentials.compute_digest(email), address=client_address))
    db.commit()
    is_same_account = _build_account_condition(email)
    is_same_address = SignInAttempt.address == client_address
    limits = {
        is_same_account & is_same_address: MAX_ATTEMPTS_PER_PAIR,
        is_same_account: MAX_ATTEMPTS_PER_ACCOUNT,
        is_same_address: MAX_ATTEMPTS_PER_ADDRESS,
    }
    if any(
        db.scalars(select(func.count()).where(condition)).one() > max_count
        for condition, max_count in limits.items()
    ):
        db.delete(attempt)
        db.commit()
        raise Throttled(f"Too many wrong passwords. Try again in {THROTTLE_WINDOW_MINUTES} minutes.")
