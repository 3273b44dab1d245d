"""HTML and redirect responses."""

from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

import skillsight_frontend


def render_page(request: Request, template: str, status_code: int = 200, /, **context: Any) -> HTMLResponse:
    """Every template also gets `user`, `request` and `settings`."""
    user = getattr(request.state, "user", None)
    base_context = {"user": user, "request": request, "settings": request.app.state.settings}
    return HTMLResponse(skillsight_frontend.render_template(template, **base_context | context), status_code)


def build_redirect(path: str, **query: str) -> RedirectResponse:
    return RedirectResponse(f"{path}?{urlencode(query)}" if query else path, 303)


def build_absolute_url(request: Request, path: str) -> str:
    """Prefix `path` with `settings.public_url`, or with the request's base URL if that is unset."""
    return (request.app.state.settings.public_url or str(request.base_url).rstrip("/")) + path
