"""The routes that return HTML."""

from skillsight_server.pages import (
    account,
    admin,
    api_reference,
    assessments,
    help,
    pending,
    plotly,
    publishing,
    results,
    sharing,
    sign_in,
    teams,
    workbench,
)

ROUTERS = [
    assessments.router,
    help.router,
    sign_in.router,
    account.router,
    sharing.router,
    publishing.router,
    teams.router,
    admin.router,
    api_reference.router,
    results.router,
    workbench.router,
    pending.router,
    plotly.router,
]
