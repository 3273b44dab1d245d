"""Reads an uploaded roster or list of skills into an assessment."""

from typing import Any

from skillsight.reading import File
from skillsight.reading.roster_file import read_roster
from skillsight.reading.skill_file import read_skill_list
from skillsight_server.locking import lock_assessment
from skillsight_server.services.course import roster_import, skill_list
from skillsight_worker.execution import JobContext


def import_roster_file(context: JobContext, file: File) -> dict[str, Any]:
    job = context.job
    assert job.assessment_id
    roster_file = read_roster(file)
    assessment = lock_assessment(context.db, job.assessment_id)
    outcome = roster_import.import_roster(
        context.db, job.owner, assessment, roster_file, job.arguments["is_complete"]
    )
    return outcome.model_dump() | {"assessment_id": assessment.id, "job_id": job.id}


def import_skill_file(context: JobContext, file: File) -> dict[str, Any]:
    job = context.job
    assert job.assessment_id
    skill_file = read_skill_list(file)
    skill_list.import_skills(
        context.db, job.owner, lock_assessment(context.db, job.assessment_id), skill_file
    )
    return {"assessment_id": job.assessment_id}
