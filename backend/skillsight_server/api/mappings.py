"""API routes for the column and row roles of an uploaded table."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form

from skillsight.reading import ReadOptions, TableMapping
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.services.assessments import mapping_drafts
from skillsight_server.services.assessments.mapping_drafts import DraftDescription, MappingRequest
from skillsight_server.web.access import Db, SignedIn

router = APIRouter(prefix="/mappings/{mapping_id}", tags=["responses"])
_MAPPING_FIELDS = TableMapping.model_fields
_REVIEW_DESCRIPTION = (
    "Keep the cells of a plain table for up to a day, under the `mapping_id` of the job's outcome. A file "
    "that is not understood then gives an outcome with no `assessment_id`, in place of a failure."
)


def _parse_mapping_fields(
    columns: Annotated[str, Form(description=_MAPPING_FIELDS["columns"].description)] = "",
    rows: Annotated[str, Form(description=_MAPPING_FIELDS["rows"].description)] = "",
    transpose: Annotated[bool | None, Form(description=_MAPPING_FIELDS["transpose"].description)] = None,
    review: Annotated[bool, Form(description=_REVIEW_DESCRIPTION)] = False,
) -> dict[str, Any]:
    options = ReadOptions.from_values(columns=columns, rows=rows, transpose=transpose)
    return {"mapping": options.model_dump(include=set(_MAPPING_FIELDS)), "review": review}


# The read job's arguments, from the form fields submitted with the responses file.
MappingArguments = Annotated[dict[str, Any], Depends(_parse_mapping_fields)]


@router.get("")
def read_mapping(mapping_id: str, user: SignedIn, db: Db) -> DraftDescription:
    """A sample of the table, with the role that each column and row has now."""
    return mapping_drafts.get_description(mapping_drafts.get_draft(db, user, mapping_id))


@router.put("", status_code=202)
def apply_mapping(mapping_id: str, mapping: MappingRequest, user: SignedIn, db: Db) -> JobStatus:
    """Read the table again with these roles. The job's outcome has the `assessment_id` and the `quiz`."""
    draft = mapping_drafts.get_draft(db, user, mapping_id)
    return build_job_status(db, mapping_drafts.enqueue_mapping(db, user, draft, mapping))


@router.delete("", status_code=204)
def confirm_mapping(mapping_id: str, user: SignedIn, db: Db) -> None:
    """Delete the cells that the mapping does not use. Starting a fit does this too."""
    mapping_drafts.delete_draft(db, mapping_drafts.get_draft(db, user, mapping_id))
