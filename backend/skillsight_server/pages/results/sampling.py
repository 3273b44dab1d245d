"""Pages for MCMC convergence diagnostics and the JAGS export."""

import math

from fastapi import APIRouter, Request, Response

from skillsight.estimation.chains.convergence import MAX_RHAT, MIN_ESS
from skillsight.plots.diagnostics import plot_trace_diagnostics
from skillsight_server.pages.results.layout import render_fit
from skillsight_server.services import sampling
from skillsight_server.web.result_views import ViewedResult

router = APIRouter(prefix="/fits/{fit_id}")

PAGE_SIZE = 25


@router.get("/convergence")
def show_convergence(
    request: Request, view: ViewedResult, parameter: int | None = None, page: int = 1
) -> Response:
    if not sampling.is_sampled(view.reader):
        return render_fit(request, view, "results/convergence.html", parameters=None)
    parameters = sampling.summarize_parameters(view.reader)
    selected_parameter = (
        parameters[0] if parameter is None else sampling.get_parameter_by_number(parameters, parameter)
    )
    page_count = math.ceil(len(parameters) / PAGE_SIZE)
    page = min(max(page, 1), page_count)
    return render_fit(
        request,
        view,
        "results/convergence.html",
        parameters=parameters,
        page_parameters=parameters[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        page=page,
        page_count=page_count,
        selected_parameter=selected_parameter,
        figures=plot_trace_diagnostics(
            selected_parameter.name,
            sampling.compute_trace_diagnostics(view.reader, selected_parameter.number - 1),
        ),
        predictive=sampling.get_cached_predictive(view.reader),
        max_rhat=MAX_RHAT,
        min_ess=MIN_ESS,
    )


@router.get("/jags")
def show_jags_model(request: Request, view: ViewedResult) -> Response:
    return render_fit(request, view, "results/jags.html", jags=sampling.generate_jags_source(view.reader))
