"""The Q-matrix editor page. Its script saves through the API."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Json

from skillsight.reading import limits
from skillsight_server.api.skills import read_skills
from skillsight_server.models import Assessment
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services import visibility
from skillsight_server.services.assessments import fits, quizzes, skills
from skillsight_server.services.assessments.suggestions import add_suggestions, find_validated_fit
from skillsight_server.services.assessments.tagging import Suggestion
from skillsight_server.services.course import question_bank, roster_views
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.rendering import build_redirect
from skillsight_server.web.uploads import get_quiz

router = APIRouter(prefix="/assessments/{assessment_id}/skills")


class SuggestionsForm(BaseModel):
    suggestions: Json[list[Suggestion]]
    fit: str | None = None


def _build_quiz_context(assessment: Assessment, quiz_number: int | None) -> dict[str, Any]:
    """Return the template context of `quiz_number`. None selects the last quiz if it has untagged items."""
    if len(assessment.quizzes) < 2 or quiz_number == 0:
        return {}
    quiz = get_quiz(assessment, quiz_number or len(assessment.quizzes))
    items = list(quizzes.map_item_names(assessment)[quiz.position].values())
    tagging = quizzes.get_tagging(assessment)
    if quiz_number is None and (tagging.suggestions or tagging.tagged_items.issuperset(items)):
        return {}
    return {"shown_quiz": quiz, "shown_items": items, "anchors": quizzes.get_matches(quiz).anchors}


@router.get("")
def show_skills_grid(
    request: Request,
    assessment: ViewedAssessment,
    user: SignedIn,
    db: Db,
    quiz: Annotated[int | None, Query(ge=0, description="The quiz to show, or 0 for all.")] = None,
) -> Response:
    tagged_query = visibility.select_visible_assessments(user).where(
        Assessment.id != assessment.id, Assessment.tagging.is_not(None)
    )
    source_names = {
        source.id: source.name for source in db.scalars(tagged_query.order_by(Assessment.created_at.desc()))
    }
    validated_fit = find_validated_fit(db, assessment)
    context = {"grid": read_skills(assessment), "source_names": source_names, "validated_fit": validated_fit}
    context |= _build_quiz_context(assessment, quiz)
    context["proposal_count"] = len(roster_views.get_proposals(assessment))
    context["tag_offers"] = question_bank.list_tag_offers(assessment)
    context["base_fit"] = validated_fit or fits.find_latest_fit(db, assessment)
    return render_assessment(request, db, assessment, "assessments/skills.html", limits=limits, **context)


@router.post("/reuse")
def reuse_skills(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    source: Annotated[str, Form()],
    by_name: Annotated[bool, Form()] = False,
) -> Response:
    skills.copy_tagging(db, user, assessment, source, by_name)
    return build_redirect(f"/assessments/{assessment.id}/skills")


@router.post("/suggestions")
def submit_suggestions(
    assessment: EditedAssessment, db: Db, form: Annotated[SuggestionsForm, Form()]
) -> Response:
    add_suggestions(db, assessment, form.suggestions, form.fit)
    return build_redirect(f"/assessments/{assessment.id}/skills")
