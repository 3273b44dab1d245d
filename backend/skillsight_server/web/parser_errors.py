"""Messages for requests that FastAPI or Starlette could not parse or validate."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from skillsight.validation import describe_validation_error


def describe_invalid_request(error: RequestValidationError) -> str:
    errors = error.errors()
    if errors[0]["type"] == "json_invalid" and isinstance(offset := errors[0]["loc"][-1], int):
        return f"The request body is not valid JSON. Check it near character {offset + 1:,}."
    if isinstance(error.body, bytes):
        return "Send the request body as JSON, with the header Content-Type: application/json."
    validation_issue = describe_validation_error(errors)
    cause = (
        "send a file, not text"
        if validation_issue.cause.startswith("Expected UploadFile")
        else validation_issue.cause
    )
    # The first part is the source: body, query or path.
    path = "".join(
        f"[{part}]" if isinstance(part, int) else f".{part}" for part in validation_issue.location[1:]
    )
    return f"{path.removeprefix('.')[:200] or 'The request body'}: {cause}."


def describe_unparsable_body(error: HTTPException) -> str:
    """Describe a status 400, which only the body parsers raise."""
    if "exceeded maximum size" in error.detail:
        return "A field of this form is larger than 1 MB. Shorten it, or upload a table as a file."
    if error.detail.startswith("Too many"):
        return "This form has more fields or files than can be sent at once."
    return "The request body could not be read. Send it again as a complete form, or as JSON in UTF-8."
