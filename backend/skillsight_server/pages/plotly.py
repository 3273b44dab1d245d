"""Serves plotly.js from the installed Python package."""

import gzip
from functools import cache
from importlib.metadata import version

from fastapi import APIRouter, Request, Response

from skillsight.plots.figure import load_plotly_script
from skillsight_server.web.access import allow_public_access

router = APIRouter()


@router.get("/vendor/plotly.js", dependencies=[allow_public_access])
def send_plotly_script(request: Request) -> Response:
    """The script is nearly 5 MB, so it is sent gzipped and revalidated by ETag."""
    headers = {"ETag": f'"{version("plotly")}"', "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(
            _compress_plotly_script(), 200, headers | {"Content-Encoding": "gzip"}, "text/javascript"
        )
    return Response(load_plotly_script(), 200, headers, "text/javascript")


@cache
def _compress_plotly_script() -> bytes:
    return gzip.compress(load_plotly_script(), 4)
