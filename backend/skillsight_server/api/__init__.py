"""The JSON API, served under /api."""

from skillsight_server.api import (
    account,
    admin,
    assessments,
    fits,
    jobs,
    mappings,
    quiz_editing,
    quizzes,
    reports,
    results,
    sampling,
    scoring,
    sharing,
    skills,
    teams,
    workbench,
)

ROUTERS = [
    assessments.router,
    quizzes.router,
    quiz_editing.router,
    mappings.router,
    skills.router,
    fits.router,
    scoring.router,
    jobs.router,
    results.router,
    workbench.router,
    reports.router,
    sampling.router,
    sharing.router,
    teams.router,
    account.router,
    admin.router,
]
