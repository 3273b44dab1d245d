"""Liveness and readiness probes."""

import contextlib

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError

from skillsight_server import disk_space
from skillsight_server.queue import broker
from skillsight_server.services import operations
from skillsight_server.web.access import allow_public_access

router = APIRouter(tags=["health"], dependencies=[allow_public_access])


class Readiness(BaseModel):
    database: bool = False
    broker: bool | None
    disk_full: bool = False
    workers: int = 0


@router.get("/health", name="health")
async def check_liveness() -> dict[str, bool]:
    """The web process is alive."""
    return {"alive": True}


@router.get("/ready", responses={503: {"model": Readiness}}, name="ready")
def check_readiness(request: Request, response: Response) -> Readiness:
    """503 unless the database and the broker, where there is one, both answer, and the disk has space."""
    broker_url = request.app.state.settings.broker_url
    readiness = Readiness(broker=broker.is_broker_reachable(broker_url) if broker_url else None)
    with contextlib.suppress(OperationalError), request.app.state.database.open_session() as db:
        readiness.workers = len(operations.list_live_workers(db))
        readiness.database = True
        readiness.disk_full = not disk_space.has_disk_space(db)
    if not readiness.database or readiness.broker is False or readiness.disk_full:
        response.status_code = 503
    return readiness
