"""Rejects text that cannot be stored, on every route: NUL, lone surrogates and over-long values."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skillsight.errors import InputError
from skillsight_server.web.forms import LargeForm

MAX_NAME_LENGTH = 1_000
MAX_TEXT_LENGTH = 100_000
MAX_TABLE_LENGTH = 1 << 20
MAX_LENGTHS = {
    **dict.fromkeys(("name", "first_name", "file name", "strategy", "testlet"), MAX_NAME_LENGTH),
    **dict.fromkeys(("pasted", "suggestions", "key", "priors"), MAX_TABLE_LENGTH),
}
INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")
# URL decoding would silently replace these bytes, the UTF-8 form of a surrogate, with U+FFFD.
PERCENT_ENCODED_SURROGATE = re.compile(rb"%ED%[AB]", re.IGNORECASE)
INVALID_CHARACTER_MESSAGE = "contains a character that cannot be stored (NUL or a lone surrogate). Remove it."


async def validate_request_text(request: Request, form: LargeForm) -> None:
    """A dependency of the whole application, so it runs before any route's own dependencies."""
    if PERCENT_ENCODED_SURROGATE.search(request.scope["raw_path"] + b"?" + request.scope["query_string"]):
        raise InputError(f"The address {INVALID_CHARACTER_MESSAGE}")
    _validate_fields([("The address", request.scope["path"]), *request.query_params.multi_items()])
    if form:
        await run_in_threadpool(_validate_fields, list(_iterate_form_fields(form)))
    elif request.headers.get("content-type", "").partition(";")[0].strip().lower().endswith("json"):
        # FastAPI has already rejected malformed JSON if the route reads a body.
        body = None
        with contextlib.suppress(ValueError, RecursionError):
            body = await request.json()
        await run_in_threadpool(_validate_fields, [("The request", body)])


class UrlencodedBodyMiddleware:
    """Checks a URL-encoded form as it is received, because the parsed form no longer shows a surrogate."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        previous_bytes = b""

        async def receive_validated() -> Message:
            nonlocal previous_bytes
            message = await receive()
            chunk = previous_bytes + message.get("body", b"")
            if PERCENT_ENCODED_SURROGATE.search(chunk):
                raise HTTPException(422, f"The form {INVALID_CHARACTER_MESSAGE}")
            previous_bytes = chunk[-4:]
            return message

        content_type = dict(scope.get("headers", ())).get(b"content-type", b"").lower()
        is_urlencoded = content_type.startswith(b"application/x-www-form-urlencoded")
        await self.app(scope, receive_validated if is_urlencoded else receive, send)


def _iterate_form_fields(form: FormData) -> Iterator[tuple[str, Any]]:
    for name, value in form.multi_items():
        field, text = (name, value) if isinstance(value, str) else ("file name", value.filename or "")
        yield field, text
        # The multipart parser falls back to Latin-1 for invalid UTF-8, which hides an encoded surrogate.
        with contextlib.suppress(UnicodeError):
            yield field, text.encode("latin-1").decode("utf-8", "surrogatepass")


def _validate_fields(fields: list[tuple[str, Any]]) -> None:
    """Validate each (name, value) pair and all that is nested in it. Consumes `fields`."""
    fields += [("A field name", name) for name, _ in fields]
    while fields:
        name, value = fields.pop()
        if isinstance(value, dict):
            for key in value:
                _validate_text("A field name", key)
            fields.extend(value.items())
        elif isinstance(value, list):
            fields.extend((name, item) for item in value if item and isinstance(item, str | list | dict))
        elif isinstance(value, str):
            _validate_text(name, value)
            # Options take a list or a mapping as JSON text, whose escapes are decoded later.
            if value.lstrip().startswith(("[", "{")):
                with contextlib.suppress(ValueError, RecursionError):
                    fields.append((name, json.loads(value)))


def _validate_text(name: str, text: str) -> None:
    max_length = MAX_LENGTHS.get(name, MAX_TEXT_LENGTH)
    if len(text) > max_length:
        raise InputError(f"{name[:80]} has {len(text):,} characters, and the limit is {max_length:,}.")
    if INVALID_CHARACTER.search(text):
        raise InputError(f"{name[:80]} {INVALID_CHARACTER_MESSAGE}")
