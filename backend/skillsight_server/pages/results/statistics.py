"""Pages for model fit, item parameters, profiles and groups."""

from fastapi import APIRouter, Request, Response

from skillsight.plots import estimates
from skillsight_server.pages.results.layout import render_fit
from skillsight_server.services.results import downloads
from skillsight_server.web.result_views import ViewedResult

router = APIRouter(prefix="/fits/{fit_id}")


@router.get("/model")
def show_model(request: Request, view: ViewedResult) -> Response:
    return render_fit(request, view, "results/model.html")


@router.get("/items")
def show_items(request: Request, view: ViewedResult) -> Response:
    item_step_names = [item_step.name for item_step in view.reader.q.item_steps]
    return render_fit(
        request,
        view,
        "results/items.html",
        chart=estimates.plot_item_parameters(item_step_names, view.reader.summary["items"]),
    )


@router.get("/profiles")
def show_profiles(request: Request, view: ViewedResult) -> Response:
    return render_fit(request, view, "results/profiles.html")


@router.get("/tables")
def show_tables(request: Request, view: ViewedResult) -> Response:
    names = [name for name in downloads.DOWNLOADS if name not in downloads.TEACHER_TABLES]
    tables = downloads.list_available_tables(view.reader, names)
    return render_fit(
        request, view, "results/tables.html", tables=tables, class_tables=downloads.CLASS_TABLES
    )


@router.get("/groups")
def show_groups(request: Request, view: ViewedResult) -> Response:
    chart = estimates.plot_group_mastery(view.reader.q.skills, view.reader.summary["groups"])
    return render_fit(request, view, "results/groups.html", chart=chart)
