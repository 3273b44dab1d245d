"""The task function of each job kind. The keys are stored in `Job.kind`."""

# kind: "module:function"
TASK_FUNCTIONS: dict[str, str] = {
    "read": "skillsight_worker.tasks.read:run_read_job",
    "fit": "skillsight_worker.tasks.fit:run_fit_job",
    "score": "skillsight_worker.tasks.score:run_score_job",
    "predictive": "skillsight_worker.tasks.predictive:run_predictive_job",
    "analysis": "skillsight_worker.tasks.analysis:run_analysis_job",
    "analysis share": "skillsight_worker.tasks.analysis:run_shard_job",
    "plan": "skillsight_worker.tasks.analysis:run_plan_job",
    "estimate q": "skillsight_worker.tasks.estimate_q:run_estimate_q_job",
    "call": "skillsight_worker.tasks.call:run_call_job",
    "reports": "skillsight_worker.tasks.reports:run_reports_job",
}
