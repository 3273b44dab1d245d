"""Builds a ResultView from a request's path and query, and builds download responses."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from skillsight.exports import spreadsheets, student_reports
from skillsight.teaching.report_types import Report
from skillsight.teaching.small_groups import DEFAULT_GROUP_COUNT, MAX_GROUP_COUNT
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, User
from skillsight_server.services import audit, results
from skillsight_server.services.publishing import gradebooks, term_links
from skillsight_server.services.results import reports
from skillsight_server.services.results.storage import NO_RESULT_MESSAGE
from skillsight_server.services.results.view import ResultView, get_thresholds
from skillsight_server.services.streaming import Content
from skillsight_server.web.access import Db, ViewedFit

VIEW_QUERY_PARAMETERS = ("class", "occasion", "groups", "not_yet", "mastered")
GROUP_COUNT_COOKIE = "skillsight-groups"
GROUP_COUNT_COOKIE_SECONDS = 365 * 86400

ThresholdQuery = Annotated[float | None, Query(ge=0, le=1, description="A cut in place of the fit's own.")]


def _get_saved_group_count(request: Request) -> int:
    valid_counts = {str(count): count for count in range(1, MAX_GROUP_COUNT + 1)}
    return valid_counts.get(request.cookies.get(GROUP_COUNT_COOKIE, ""), DEFAULT_GROUP_COUNT)


def save_group_count(response: Response, view: ResultView) -> None:
    """Make the group count of `view` this browser's default, since colleagues share an assessment."""
    response.set_cookie(
        GROUP_COUNT_COOKIE,
        str(view.group_count),
        GROUP_COUNT_COOKIE_SECONDS,
        secure=view.reader.db.settings.uses_tls,
        httponly=True,
    )


def find_result_view(
    request: Request,
    fit: ViewedFit,
    db: Db,
    class_name: Annotated[
        str | None, Query(alias="class", description="Only this class, or the classes of this teacher.")
    ] = None,
    occasion: Annotated[str | None, Query(description="Only this quiz. Left out, all so far.")] = None,
    group_count: Annotated[
        int | None,
        Query(alias="groups", ge=1, le=MAX_GROUP_COUNT, description="How many small groups to make."),
    ] = None,
    not_yet: ThresholdQuery = None,
    mastered: ThresholdQuery = None,
) -> ResultView | None:
    reader = results.find_result_reader(db, fit)
    if reader is None:
        return None
    thresholds = get_thresholds(fit, not_yet, mastered)
    return ResultView(
        fit, reader, thresholds, class_name, occasion, group_count or _get_saved_group_count(request)
    )


async def _require_result_view(view: Annotated[ResultView | None, Depends(find_result_view)]) -> ResultView:
    if view is None:
        raise NotFound(NO_RESULT_MESSAGE)
    return view


ViewedResult = Annotated[ResultView, Depends(_require_result_view)]


def get_student_report(view: ResultView, student: str) -> Report:
    if report := reports.find_student_report(view, student):
        return report
    raise NotFound("There is no such student in these results.")


def send_content(content: Content, media_type: str, headers: dict[str, str] | None = None) -> Response:
    if isinstance(content, bytes):
        return Response(content, media_type=media_type, headers=headers)
    headers = {"Content-Length": str(content.size), **(headers or {})}
    return StreamingResponse(content.chunks, media_type=media_type, headers=headers)


def build_attachment(content: Content, name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return send_content(content, media_type, {"Content-Disposition": disposition})


def build_file_name(view: ResultView, description: str, suffix: str) -> str:
    return (
        f"{student_reports.sanitize_file_stem(view.fit.assessment.name)} "
        f"{student_reports.sanitize_file_stem(description)}.{suffix}"
    )


def send_mail_merge_file(
    db: Db, user: User, assessment: Assessment, links: list[term_links.NewTermLink]
) -> Response:
    audit.record_action(db, user, "exported", assessment, "a file of term links")
    name = f"{student_reports.sanitize_file_stem(assessment.name)} links.csv"
    return build_attachment(term_links.build_mail_merge_file(links), name, spreadsheets.MEDIA_TYPES["csv"])


def send_gradebook_file(
    view: ResultView, user: User, gradebook: gradebooks.Gradebook, lms: gradebooks.Lms, allow_partial: bool
) -> Response:
    content = gradebooks.encode_gradebook(gradebook, lms, allow_partial)
    description = f"{lms.title()} gradebook"
    name = build_file_name(view, ", ".join(filter(None, [description, view.class_name])), "csv")
    file = build_attachment(content, name, spreadsheets.MEDIA_TYPES["csv"])
    return record_export(view, user, f"a {description}", file)


def record_export(view: ResultView, user: User, description: str, response: Response) -> Response:
    audit.record_action(view.reader.db, user, "exported", view.fit.assessment, description)
    return response
