"""API routes for the files that Canvas and Moodle import."""

from fastapi import APIRouter, Response

from skillsight_server.services.publishing import gradebooks
from skillsight_server.web.access import SignedIn
from skillsight_server.web.result_views import ViewedResult, send_gradebook_file

router = APIRouter(prefix="/fits/{fit_id}/gradebook", tags=["reports and downloads"])


@router.get("/{lms}.csv", response_class=Response)
def download_gradebook(
    view: ViewedResult, user: SignedIn, lms: gradebooks.Lms, partial: bool = False
) -> Response:
    """Each student's call on each skill. Without `partial`, an error names any omitted student."""
    gradebook = gradebooks.GradebookBuilder(view).build_gradebook(lms)
    return send_gradebook_file(view, user, gradebook, lms, allow_partial=partial)


@router.get("/{lms}")
def read_gradebook_outline(view: ViewedResult, lms: gradebooks.Lms) -> gradebooks.GradebookOutline:
    """How the file identifies students, and whom it cannot include."""
    return gradebooks.GradebookBuilder(view).build_gradebook(lms).outline
