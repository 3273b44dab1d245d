"""Makes a form idempotent: a double click or a reload gets the outcome of the first submission.

The form includes `ui.render_idempotency_key()`, a hidden field with a new random value. The route
takes an `IdempotentForm` parameter and passes its change to `run_once`. The outcome is stored encrypted
under a key derived from the request, so it may contain a secret that the database must not reveal.
"""

import base64
import hmac
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from cryptography.fernet import Fernet
from fastapi import Depends, Request
from sqlalchemy import delete, select
from sqlalchemy.dialects import postgresql, sqlite

from skillsight.errors import InputError
from skillsight_server.models import SubmissionRecord, get_utc_now
from skillsight_server.web.access import Db
from skillsight_server.web.forms import LargeForm

KEY_FIELD = "idempotency_key"
MIN_KEY_LENGTH = 32


@dataclass
class FormSubmission:
    request: Request
    db: Db
    form: LargeForm

    def run_once[Outcome](self, action: Callable[[], Outcome], state: str = "", key: str = "") -> Outcome:
        """Return the result of `action`, or the stored result if this submission was already committed.

        The result must be JSON-serializable; a stored tuple is returned as a list. Submissions are equal if
        their credential, path, fields and `state` are. One without an idempotency key always runs `action`.
        The record is part of the request's transaction, so a rejected submission can be retried.
        A request with a JSON body passes its idempotency key as `key`, and the body as `state`.
        """
        key = key or str(self.form.get(KEY_FIELD, ""))
        if not key:
            return action()
        if len(key) < MIN_KEY_LENGTH:
            raise InputError(f"{KEY_FIELD} must have at least {MIN_KEY_LENGTH} random characters.")
        credential = getattr(self.request.state, "credential", None)
        fields = [(name, str(value)) for name, value in self.form.multi_items()]
        message = json.dumps([credential and credential.id, self.request.url.path, fields, state])
        key_material = hmac.digest(key.encode(), message.encode(), "sha512")
        digest = key_material[:32].hex()
        cipher = Fernet(base64.urlsafe_b64encode(key_material[32:]))

        is_this_record = SubmissionRecord.digest == digest
        if not self._insert_record(digest):
            stored_outcome = self.db.scalars(select(SubmissionRecord.outcome).where(is_this_record)).one()
            return json.loads(cipher.decrypt(stored_outcome))
        outcome = action()
        encrypted_outcome = cipher.encrypt(json.dumps(outcome).encode())
        # An upsert, since a delegated `action` rolls back the transaction that inserted the record.
        statement = self._build_insert(digest, encrypted_outcome)
        self.db.execute(
            statement.on_conflict_do_update(index_elements=["digest"], set_={"outcome": encrypted_outcome})
        )
        return outcome

    def _insert_record(self, digest: str) -> bool:
        """Return False if `digest` exists. Blocks while another transaction is inserting it."""
        # A submission cannot be repeated after its session has expired.
        expiry_cutoff = get_utc_now() - timedelta(days=self.db.settings.session_days)
        self.db.execute(delete(SubmissionRecord).where(SubmissionRecord.created_at < expiry_cutoff))
        statement = self._build_insert(digest, b"").on_conflict_do_nothing()
        return bool(self.db.scalar(statement.returning(SubmissionRecord.digest)))

    def _build_insert(self, digest: str, outcome: bytes) -> postgresql.Insert | sqlite.Insert:
        insert = postgresql.insert if self.db.get_bind().dialect.name == "postgresql" else sqlite.insert
        return insert(SubmissionRecord).values(digest=digest, created_at=get_utc_now(), outcome=outcome)


IdempotentForm = Annotated[FormSubmission, Depends()]
