"""The page that shows the teacher's guide."""

from fastapi import APIRouter, Request, Response

from skillsight_frontend.guide import load_guide_sections
from skillsight_server.web.access import OptionalUser
from skillsight_server.web.rendering import render_page

router = APIRouter()


@router.get("/help")
def show_guide(request: Request, user: OptionalUser) -> Response:
    return render_page(request, "help.html", sections=load_guide_sections())
