"""Estimates a Q-matrix, and returns it as a proposal. The assessment does not change."""

from typing import Any

from skillsight.fitting.q_estimation import run_q_estimation
from skillsight.serialization.dataset import deserialize_dataset
from skillsight_server.services.assessments.proposal_tagging import (
    ProposalOptions,
    build_proposed_tagging,
    plan_proposal,
)
from skillsight_server.services.assessments.tagging import Tagging
from skillsight_worker.execution import JobContext


def run_estimate_q_job(context: JobContext) -> dict[str, Any]:
    options = ProposalOptions.model_validate(context.job.arguments["options"])
    tagging = Tagging.model_validate(context.job.arguments["tagging"])
    plan = plan_proposal(deserialize_dataset(context.job.files["dataset"].content), tagging, options)
    estimate = run_q_estimation(plan, context.report_progress)
    proposed_tagging = build_proposed_tagging(estimate, tagging, options)
    ids_by_name = {skill.name: skill.id for skill in proposed_tagging.skills}
    return {
        "estimate": estimate.to_dict(),
        "skill_ids": [ids_by_name[name] for name in estimate.skills],
        "tagging": proposed_tagging.model_dump(),
    }
