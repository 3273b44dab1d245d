"""Responses for a delegated job that exceeds the request's timeout, and its progress page."""

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse

from skillsight_server.api.jobs import build_job_status
from skillsight_server.errors import NotFound
from skillsight_server.models import Job, User
from skillsight_server.web.access import ViewedJob
from skillsight_server.web.delegation import JobPendingError
from skillsight_server.web.rendering import build_redirect, render_page

router = APIRouter()

RETRY_AFTER_SECONDS = 5


@router.get("/jobs/{job_id}")
def show_pending_change(request: Request, job: ViewedJob) -> Response:
    if job.kind != "call" or job.arguments["mode"] != "write":
        raise NotFound
    if job.state != "done":
        return render_page(request, "pending.html", job=job)
    fit_id = (job.outcome or {}).get("fit_id")
    return build_redirect(f"/fits/{fit_id}/progress" if fit_id else f"/assessments/{job.assessment_id}")


def install_pending_handler(app: FastAPI) -> None:
    @app.exception_handler(JobPendingError)
    def handle_pending_job(request: Request, error: JobPendingError) -> Response:
        is_api = request.url.path.startswith("/api/")
        if not error.is_read and not is_api:
            return build_redirect(f"/jobs/{error.job_id}")
        with app.state.database.open_session() as db:
            job = db.get_one(Job, error.job_id)
            if not error.is_read:
                headers = {"Location": f"/api/jobs/{job.id}"}
                return JSONResponse(jsonable_encoder(build_job_status(db, job)), 202, headers)
            # A success status would make a client save this response as the requested file.
            response: Response
            if "text/html" in request.headers.get("accept", "") or not is_api:
                user = db.get_one(User, job.owner_id)
                response = render_page(request, "pending.html", 503, job=job, user=user, is_download=is_api)
            else:
                detail = "A job is preparing this. Send the same request again to get it."
                response = JSONResponse({"detail": detail, "job_id": job.id}, 503)
        response.headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
        return response
