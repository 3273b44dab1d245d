"""The template context shared by the pages of a finished fit."""

from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response

from skillsight_server.services import visibility
from skillsight_server.services.assessments import fits, staleness
from skillsight_server.services.publishing import publications
from skillsight_server.services.results.view import ResultView
from skillsight_server.web.rendering import render_page
from skillsight_server.web.result_views import VIEW_QUERY_PARAMETERS, save_group_count


def render_fit(
    request: Request, view: ResultView, template: str, status_code: int = 200, /, **context: Any
) -> Response:
    """Render a template that extends results/layout.html."""
    view_parameters = {
        name: value for name in VIEW_QUERY_PARAMETERS if (value := request.query_params.get(name))
    }

    def build_url(path: str, **overrides: object) -> str:
        """Append the request's view parameters to `path`. An override of None removes that parameter."""
        query = urlencode(
            {name: value for name, value in (view_parameters | overrides).items() if value is not None}
        )
        return f"{path}?{query}" if query else path

    fit = view.fit
    reader = view.reader
    is_editor = visibility.has_role(reader.db, request.state.user, fit.assessment, "editor")
    layout_context = {
        "view": view,
        "fit": fit,
        "reader": reader,
        "summary": reader.summary,
        "is_editor": is_editor,
        "publication": publications.find_publication(reader.db, fit.assessment),
        "build_url": build_url,
    }
    if changed_inputs := staleness.get_changed_inputs(reader.db, fit):
        latest_fit = fits.find_latest_fit(reader.db, fit.assessment)
        is_latest_current = latest_fit and not staleness.get_changed_inputs(reader.db, latest_fit)
        layout_context |= {
            "changed_inputs": changed_inputs,
            "current_fit": latest_fit if is_latest_current else None,
        }
    response = render_page(request, template, status_code, **layout_context | context)
    if "groups" in view_parameters:
        save_group_count(response, view)
    return response
