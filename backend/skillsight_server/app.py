"""The FastAPI application factory."""

import mimetypes
from collections.abc import Callable
from importlib.metadata import version

import anyio
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from skillsight_frontend import STATIC_DIRECTORY
from skillsight_server import api, pages
from skillsight_server.database import POOL_SIZE, Database
from skillsight_server.pages import pending, single_sign_on
from skillsight_server.web import health
from skillsight_server.web.errors import install_error_handlers
from skillsight_server.web.request_text import UrlencodedBodyMiddleware, validate_request_text
from skillsight_server.web.security import SecurityMiddleware

# On Windows, `mimetypes` reads the registry, where `.js` is often text/plain. Browsers reject that type.
STATIC_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(database: Database, notify_queue: Callable[[str], None]) -> FastAPI:
    """`notify_queue(queue_name)` notifies the workers of a new job in that queue."""
    settings = database.settings
    app = FastAPI(
        title="Skillsight",
        version=version("skillsight"),
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(validate_request_text)],
    )
    app.state.database = database
    app.state.settings = settings
    app.state.notify_queue = notify_queue
    app.state.connections = anyio.Semaphore(POOL_SIZE)

    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    for router in api.ROUTERS:
        app.include_router(router, prefix="/api")
    app.include_router(health.router)
    if settings.oidc_issuer:
        single_sign_on.install_oidc(app, settings)
    for extension, media_type in STATIC_MEDIA_TYPES.items():
        mimetypes.add_type(media_type, extension)
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY))

    install_error_handlers(app)
    pending.install_pending_handler(app)
    app.add_middleware(UrlencodedBodyMiddleware)
    app.add_middleware(SecurityMiddleware, settings=settings)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=settings.allowed_hosts, www_redirect=False)
    return app
