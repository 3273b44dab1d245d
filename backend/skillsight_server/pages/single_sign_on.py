"""Signing in through an OpenID Connect provider."""

import logging
from functools import partial
from typing import Any

import anyio
from authlib.integrations.base_client import OAuthError
from authlib.integrations.base_client.errors import MismatchingIssuerError
from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from httpx2 import HTTPError
from joserfc.errors import JoseError
from starlette.middleware.sessions import SessionMiddleware

from skillsight_server.services import credentials, single_sign_on
from skillsight_server.settings import Settings
from skillsight_server.web import sessions
from skillsight_server.web.access import allow_public_access, get_cookie_name
from skillsight_server.web.rendering import build_absolute_url, build_redirect
from skillsight_server.web.return_path import sanitize_return_path

log = logging.getLogger(__name__)

router = APIRouter(prefix="/oidc", dependencies=[allow_public_access])

PROVIDER_UNREACHABLE_MESSAGE = "Your institution's sign-in is not answering. Try again, or tell an admin."
ISSUER_MISMATCH_MESSAGE = (
    "Your institution's sign-in is not set up correctly. An admin must set SKILLSIGHT_OIDC_ISSUER to the "
    "provider's exact issuer. For Microsoft Entra ID, that contains the tenant ID, not a domain or “common”."
)


def install_oidc(app: FastAPI, settings: Settings) -> None:
    app.state.provider = OAuth().register(
        "provider",
        client_id=settings.oidc_client_id,
        client_secret=settings.oidc_client_secret,
        server_metadata_url=f"{str(settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256"},
    )
    # This cookie stores the state, nonce and PKCE verifier until the callback.
    app.add_middleware(
        SessionMiddleware,
        secret_key=credentials.compute_digest(f"sign-in cookie {settings.oidc_client_secret}"),
        session_cookie=f"{get_cookie_name(settings)}-oidc",
        max_age=600,
        https_only=settings.uses_tls,
    )
    app.include_router(router, include_in_schema=False)


@router.get("/start")
async def start_oidc_login(request: Request, back: str = "/", invitation: str | None = None) -> Response:
    request.session.update(back=sanitize_return_path(back), invitation=invitation)
    try:
        return await request.app.state.provider.authorize_redirect(
            request, build_absolute_url(request, "/oidc/callback")
        )
    except HTTPError:
        raise HTTPException(502, PROVIDER_UNREACHABLE_MESSAGE) from None
    except MismatchingIssuerError as error:
        log.error("SKILLSIGHT_OIDC_ISSUER differs from the provider's issuer: %s", error.description)
        raise HTTPException(502, ISSUER_MISMATCH_MESSAGE) from None


@router.get("/callback")
async def handle_oidc_callback(request: Request) -> Response:
    return_path = request.session.pop("back", "/")
    invitation = request.session.pop("invitation", None)
    try:
        token = await request.app.state.provider.authorize_access_token(request)
        if "userinfo" not in token:
            raise OAuthError("no ID token")
        return await run_in_threadpool(_start_oidc_session, request, token, invitation, return_path)
    except HTTPError:
        raise HTTPException(502, PROVIDER_UNREACHABLE_MESSAGE) from None
    except (OAuthError, JoseError) as error:
        log.warning("single sign-on was refused: %r", error.error)
        raise HTTPException(
            403, "Your institution's sign-in did not confirm who you are. Try again."
        ) from None


async def _fetch_userinfo(provider: Any, token: dict[str, Any]) -> dict[str, Any]:
    """Authlib rejects a response whose `sub` differs from the ID token's."""
    if "userinfo_endpoint" not in await provider.load_server_metadata():
        return {}
    return await provider.userinfo(token=token)


def _start_oidc_session(
    request: Request, token: dict[str, Any], invitation: str | None, back: str
) -> Response:
    fetch_userinfo = partial(anyio.from_thread.run, _fetch_userinfo, request.app.state.provider, token)
    with request.app.state.database.open_session() as db:
        user = single_sign_on.resolve_oidc_user(db, token["userinfo"], invitation, fetch_userinfo)
        response = sessions.start_session(request, build_redirect(back), db, user)
        db.commit()
    return response
