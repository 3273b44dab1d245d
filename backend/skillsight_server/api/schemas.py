"""Response schemas that several API modules use."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _convert_to_utc(timestamp: datetime) -> datetime:
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


UtcDatetime = Annotated[datetime, AfterValidator(_convert_to_utc)]


class OrmSchema(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Person(OrmSchema):
    id: str
    name: str
    email: str | None


class Account(Person):
    is_admin: bool
    active: bool


class LogEntry(OrmSchema):
    created_at: UtcDatetime
    who: str = Field(validation_alias="actor_label")
    action: str
    what: str = Field(validation_alias="description")
    assessment_id: str | None
    assessment_name: str | None
