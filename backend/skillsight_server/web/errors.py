"""Exception handlers. They return {"detail": message} under /api, and an HTML page elsewhere."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DataError, IntegrityError, OperationalError
from sqlalchemy.orm.exc import StaleDataError
from starlette.exceptions import HTTPException

from skillsight.errors import InputError
from skillsight_server.disk_space import DISK_FULL_MESSAGE, DiskFullError, is_disk_full_error
from skillsight_server.errors import Conflict, Forbidden, NotFound, Throttled
from skillsight_server.web.parser_errors import describe_invalid_request, describe_unparsable_body
from skillsight_server.web.rendering import render_page
from skillsight_server.web.return_path import get_return_path


def get_status_code(error: InputError) -> int:
    status_codes = {NotFound: 404, Forbidden: 403, Conflict: 409, Throttled: 429, DiskFullError: 507}
    return status_codes.get(type(error), 422)


def build_error_response(request: Request, status_code: int, message: str) -> Response:
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": message}, status_code)
    if status_code == 401:
        page_status = 200 if request.url.path == "/" else 401
        return render_page(request, "accounts/sign_in.html", page_status, back=get_return_path(request))
    user = getattr(request.state, "navigation_user", None)
    return render_page(request, "error.html", status_code, code=status_code, message=message, user=user)


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def handle_input_error(request: Request, error: InputError) -> Response:
        return build_error_response(request, get_status_code(error), str(error))

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(request: Request, error: RequestValidationError) -> Response:
        return build_error_response(request, 422, describe_invalid_request(error))

    @app.exception_handler(HTTPException)
    def handle_http_exception(request: Request, error: HTTPException) -> Response:
        if is_disk_full_error(error):
            return build_error_response(request, 507, DISK_FULL_MESSAGE)
        if error.status_code == 400:
            return build_error_response(request, 422, describe_unparsable_body(error))
        response = build_error_response(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(IntegrityError)
    @app.exception_handler(StaleDataError)
    def handle_conflict(request: Request, error: Exception) -> Response:
        return build_error_response(
            request, 409, "Someone changed this at the same moment. Reload and try again."
        )

    @app.exception_handler(DataError)
    def handle_data_error(request: Request, error: DataError) -> Response:
        return build_error_response(request, 422, "This holds a character or a number that cannot be stored.")

    @app.exception_handler(OperationalError)
    def handle_database_unavailable(request: Request, error: OperationalError) -> Response:
        if is_disk_full_error(error):
            return build_error_response(request, 507, DISK_FULL_MESSAGE)
        return build_error_response(request, 503, "The database is not answering. Try again in a moment.")

    @app.exception_handler(OSError)
    def handle_os_error(request: Request, error: OSError) -> Response:
        if not is_disk_full_error(error):
            raise error
        return build_error_response(request, 507, DISK_FULL_MESSAGE)
