"""The page of gain and loss probabilities between occasions."""

from fastapi import APIRouter, Request, Response

from skillsight.errors import InputError, format_list
from skillsight.plots.transitions import plot_population_growth
from skillsight_server.pages.results.layout import render_fit
from skillsight_server.web.result_views import ViewedResult

router = APIRouter(prefix="/fits/{fit_id}")

_MAX_ROWS = 500


@router.get("/transitions")
def show_transitions(request: Request, view: ViewedResult, group: str = "") -> Response:
    """An empty `group` selects all students."""
    summary = view.reader.summary
    records_by_group = {"": summary} | {record["group"]: record for record in summary["groups"]}
    if group not in records_by_group:
        group_names_text = format_list([record["group"] for record in summary["groups"]]) or "none"
        raise InputError(f"This fit has no group {group!r}. Its groups are {group_names_text}.")
    transitions = records_by_group[group].get("transitions", [])
    gain_differences = [
        record
        for record in summary.get("gain_differences", [])
        if group in ("", record["group"], record["reference_group"])
    ]
    occasions = [record["occasion"] for record in summary["occasions"]]
    return render_fit(
        request,
        view,
        "results/transitions.html",
        selected_group=group,
        transitions=transitions,
        differences=gain_differences,
        max_rows=_MAX_ROWS,
        chart=plot_population_growth(occasions, transitions),
    )
