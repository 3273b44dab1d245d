"""The API reference, rendered from /openapi.json. FastAPI's built-in pages load scripts from a CDN."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from skillsight_server.web.access import OptionalUser
from skillsight_server.web.rendering import render_page

router = APIRouter()


@router.get("/docs")
def show_api_reference(request: Request, user: OptionalUser) -> Response:
    document = request.app.openapi()
    operations_by_tag = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            operations_by_tag[operation.get("tags", ["other"])[0]].append(
                operation | {"method": method, "path": path}
            )
    return render_page(
        request,
        "api_reference.html",
        operations_by_tag=operations_by_tag,
        schemas=document["components"]["schemas"],
    )
