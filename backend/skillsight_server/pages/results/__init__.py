"""The pages of a finished fit."""

from fastapi import APIRouter

from skillsight_server.pages.results import (
    dashboard,
    gradebooks,
    reports,
    reuse,
    sampling,
    statistics,
    transitions,
)

router = APIRouter()
for module in (dashboard, gradebooks, reports, sampling, reuse, statistics, transitions):
    router.include_router(module.router)
