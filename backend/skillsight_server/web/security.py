"""Middleware for the CSRF check, body size limits, security headers and the access log."""

import logging
import time

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skillsight_server import logs
from skillsight_server.settings import Settings
from skillsight_server.web.errors import build_error_response

log = logging.getLogger(__name__)

MAX_NON_UPLOAD_BODY_MB = 20
SECURITY_HEADERS = {
    # No inline or cross-origin content. Plotly needs data: URLs for heat maps and blob: URLs for exports.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data: blob:; font-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
TLS_HEADERS = {"Strict-Transport-Security": "max-age=31536000"}


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.settings = settings
        self.headers = SECURITY_HEADERS | TLS_HEADERS if settings.uses_tls else SECURITY_HEADERS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        start_time = time.monotonic()
        status_code = None

        async def send_with_headers(message: Message) -> None:
            nonlocal status_code
            if message["type"] == "http.response.start":
                status_code = message["status"]
                headers = MutableHeaders(scope=message)
                headers.update(self.headers)
                headers.setdefault("Cache-Control", "no-cache" if "etag" in headers else "no-store")
            await send(message)

        try:
            await self._select_handler(request)(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            log.error("a request failed\n%s", logs.format_redacted_traceback(error))
            if status_code is None:
                error_response = build_error_response(
                    request, 500, "Skillsight failed unexpectedly. Nothing was changed."
                )
                await error_response(scope, receive, send_with_headers)
        # Log the route pattern, because the URL may contain a secret or a student id.
        route_pattern = getattr(scope.get("route"), "path", "-")
        log.info(
            "%s %s %s %.0f ms",
            request.method,
            route_pattern,
            status_code,
            1000 * (time.monotonic() - start_time),
        )
        return None

    def _select_handler(self, request: Request) -> ASGIApp:
        """Return the size-limited app, or an error response that leaves the request body unread."""
        if request.method not in ("GET", "HEAD", "OPTIONS") and not self._is_same_origin(request):
            return build_error_response(
                request, 403, "This request came from another site, so it was refused."
            )
        # Files are spooled to disk. Other bodies are parsed in memory, before authentication.
        is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
        max_body_mb = (
            self.settings.upload_mb if is_upload else min(self.settings.upload_mb, MAX_NON_UPLOAD_BODY_MB)
        )
        if int(request.headers.get("content-length", 0)) > max_body_mb << 20:
            return build_error_response(
                request, 413, f"This is larger than the {max_body_mb:,} MB that can be sent at once."
            )
        return RequestBodyLimitMiddleware(self.app, max_body_mb << 20)

    def _is_same_origin(self, request: Request) -> bool:
        """Check Sec-Fetch-Site and Origin. Non-browser clients send neither, and no ambient cookie."""
        site = request.headers.get("sec-fetch-site")
        origin = request.headers.get("origin")
        if site not in (None, "same-origin", "none"):
            return False
        return origin in (None, self.settings.public_url) or origin == f"http://{request.headers.get('host')}"
