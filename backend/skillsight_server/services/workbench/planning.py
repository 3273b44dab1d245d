"""Test design analyses, which need no responses. The result of each is its job's outcome."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from skillsight.errors import InputError, format_list
from skillsight.evaluation import ANALYSES
from skillsight.reading import File
from skillsight_server.database import Session
from skillsight_server.models import Job, User
from skillsight_server.queue import enqueueing
from skillsight_server.services.workbench import sharding

PLANNING_ANALYSES = {name: analysis for name, analysis in ANALYSES.items() if analysis.input_kind != "result"}
MAX_RECENT_PLANS = 10


def enqueue_plan_job(
    db: Session, user: User, name: str, q_file: File | None, settings: Mapping[str, Any]
) -> Job:
    if name not in PLANNING_ANALYSES:
        raise InputError(f"There is no plan {name!r}. Choose from {format_list(PLANNING_ANALYSES)}.")
    if q_file is None and PLANNING_ANALYSES[name].input_kind == "q":
        raise InputError("Choose the file of a Q-matrix: a row for each question, a column for each skill.")
    arguments = {
        "analyses": {name: PLANNING_ANALYSES[name].validate_settings(settings).model_dump()},
        "q": q_file and q_file.name,
    }
    files = (
        {"q": q_file.content.encode() if isinstance(q_file.content, str) else q_file.content}
        if q_file
        else None
    )
    shard_specs = sharding.build_shard_specs(arguments, files)
    return enqueueing.enqueue_job(db, user, "plan", None, arguments, files=files, child_specs=shard_specs)


def list_recent_plans(db: Session, user: User) -> list[Job]:
    query = select(Job).filter_by(owner_id=user.id, kind="plan").order_by(Job.created_at.desc())
    return list(db.scalars(query.where(Job.state.not_in(["failed", "cancelled"])).limit(MAX_RECENT_PLANS)))
