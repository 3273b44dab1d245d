"""Form parsing and submission handling."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

from fastapi import Depends, Form, Request, Response
from starlette.datastructures import FormData

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight_server.database import Session
from skillsight_server.web.errors import get_status_code
from skillsight_server.web.rendering import build_redirect

FormText = Annotated[str, Form()]


async def _parse_form(request: Request) -> AsyncIterator[FormData]:
    async with request.form(max_fields=2 * limits.MAX_COLUMNS) as form:
        yield form


# For forms with a field for each question, which Starlette's default `max_fields` would reject.
LargeForm = Annotated[FormData, Depends(_parse_form)]


def handle_form_submission(
    db: Session, action: Callable[[], Any], render_form: Callable[..., Response], redirect_url: str = ""
) -> Response:
    """Run `action`, then redirect to `redirect_url` or, if that is empty, return the action's response.

    On InputError, roll back and return `render_form(error=message)` with the error's status code.
    """
    try:
        response = action()
        return build_redirect(redirect_url) if redirect_url else response
    except InputError as error:
        db.rollback()
        response = render_form(error=str(error))
        response.status_code = get_status_code(error)
        return response
