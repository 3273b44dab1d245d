"""The template context shared by an assessment's pages."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from skillsight_server.database import Session
from skillsight_server.models import Assessment
from skillsight_server.services.assessments import catalogue
from skillsight_server.web.rendering import render_page


def render_assessment(
    request: Request, db: Session, assessment: Assessment, template: str, **context: Any
) -> HTMLResponse:
    """Render a template that extends assessments/base.html, with status 422 if `context` has an `error`."""
    role = catalogue.get_role(db, request.state.user, assessment)
    return render_page(
        request, template, 422 if context.get("error") else 200, assessment=assessment, role=role, **context
    )
