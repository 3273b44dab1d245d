"""The page of a result's gradebook files."""

from fastapi import APIRouter, Request, Response

from skillsight_server.pages.results.layout import render_fit
from skillsight_server.services.publishing import gradebooks
from skillsight_server.web.access import SignedIn
from skillsight_server.web.result_views import ViewedResult, send_gradebook_file

router = APIRouter()


@router.get("/fits/{fit_id}/gradebook")
def show_gradebooks(request: Request, view: ViewedResult) -> Response:
    return render_fit(request, view, "results/gradebooks.html")


@router.get("/fits/{fit_id}/gradebook/{lms}")
def download_gradebook(request: Request, view: ViewedResult, user: SignedIn, lms: gradebooks.Lms) -> Response:
    """Send the file if it has every student of `view`. Otherwise, render the names of the omitted ones."""
    gradebook = gradebooks.GradebookBuilder(view).build_gradebook(lms)
    if not gradebook.outline.omitted:
        return send_gradebook_file(view, user, gradebook, lms, allow_partial=False)
    return render_fit(
        request,
        view,
        "results/gradebook_omissions.html",
        lms=lms,
        outline=gradebook.outline,
        max_names=gradebooks.MAX_NAMED_STUDENTS,
    )
