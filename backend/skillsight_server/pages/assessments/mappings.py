"""The page that assigns a role to each column and row of an uploaded table."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from skillsight.reading import ReadOptions
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Quiz
from skillsight_server.services.assessments import mapping_drafts
from skillsight_server.services.assessments.mapping_drafts import MappingRequest
from skillsight_server.web.access import Db, SignedIn
from skillsight_server.web.forms import LargeForm
from skillsight_server.web.rendering import build_redirect, render_page

router = APIRouter(prefix="/mappings/{mapping_id}")


@router.get("")
def show_mapping(
    request: Request,
    mapping_id: str,
    user: SignedIn,
    db: Db,
    view: Annotated[int, Query(ge=0)] = 0,
    fit: Annotated[str, Query(pattern="^[0-9a-f]*$")] = "",
) -> Response:
    """With `fit`, the file holds new students, who are scored against that fit next."""
    draft = mapping_drafts.get_draft(db, user, mapping_id)
    description = mapping_drafts.get_description(draft)
    if view >= len(description.views):
        raise NotFound
    return render_page(
        request,
        "assessments/mapping.html",
        draft=draft,
        description=description,
        view_index=view,
        fit_id=fit,
        assessment=draft.assessment_id and db.get(Assessment, draft.assessment_id),
        quiz=draft.quiz_id and db.get(Quiz, draft.quiz_id),
    )


@router.post("", status_code=202)
def submit_mapping(mapping_id: str, user: SignedIn, db: Db, form: LargeForm) -> JobStatus:
    """The form has a field "column:#N" for each column and "row:N" for each row that is shown."""

    def get_roles(prefix: str) -> dict[str, str]:
        return {
            name.removeprefix(prefix): str(role) for name, role in form.items() if name.startswith(prefix)
        }

    draft = mapping_drafts.get_draft(db, user, mapping_id)
    options = ReadOptions.from_values(columns=get_roles("column:"), rows=get_roles("row:"))
    mapping = MappingRequest(
        columns=options.columns,
        rows=options.rows,
        transpose="transpose" in form,
        tab=str(form.get("tab", "")) or None,
        remember="remember" in form,
        use_q="use_q" in form,
    )
    return build_job_status(db, mapping_drafts.enqueue_mapping(db, user, draft, mapping))


@router.post("/discard")
def discard_draft(mapping_id: str, user: SignedIn, db: Db) -> Response:
    draft = mapping_drafts.get_draft(db, user, mapping_id)
    redirect_url = f"/assessments/{draft.assessment_id}/later" if draft.assessment_id else "/assessments/new"
    mapping_drafts.delete_draft(db, draft)
    return build_redirect(redirect_url)
