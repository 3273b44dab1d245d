"""The pages from an upload to a running fit."""

from fastapi import APIRouter

from skillsight_server.pages.assessments import (
    course,
    fits,
    home,
    mappings,
    proposals,
    quiz_list,
    quizzes,
    roster,
    skills,
)

router = APIRouter()
for module in (home, course, roster, mappings, quizzes, quiz_list, skills, proposals, fits):
    router.include_router(module.router)
