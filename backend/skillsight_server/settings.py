"""Operator settings, read from SKILLSIGHT_* environment variables."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import typer
from pydantic import AnyUrl, Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from skillsight.errors import InputError
from skillsight.reading.limits import MAX_BYTES
from skillsight.validation import describe_validation_error
from skillsight_server import memory_budget

ENV_PREFIX = "SKILLSIGHT_"
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")


def _compute_job_memory_mb(values: dict[str, Any]) -> int:
    return memory_budget.compute_slot_limits(
        values["quick_slots"], values["long_slots"], values["workers_per_machine"]
    ).long_mb


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: Path(typer.get_app_dir("skillsight")))
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    public_url: str | None = None
    trusted_proxies: str = "127.0.0.1"

    upload_mb: int = Field(default=MAX_BYTES >> 20, ge=1, le=MAX_BYTES >> 20)
    jobs_per_user: int = Field(default=10, ge=1)
    job_seconds: float = Field(default=6 * 3600, gt=0)
    quick_seconds: float = Field(default=5, gt=0)
    quick_slots: int = Field(default=1, ge=0)
    long_slots: int = Field(default=1, ge=0)
    workers_per_machine: int = Field(default=1, ge=1)
    job_memory_mb: int = Field(default_factory=_compute_job_memory_mb, ge=1)
    lost_seconds: float = Field(default=30, gt=0)

    session_days: int = Field(default=30, ge=1)
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(default=None, repr=False)

    @classmethod
    def from_environment(cls, **overrides: Any) -> Self:
        """Read the environment and apply the non-None `overrides`. Raises InputError."""
        # A misspelled SKILLSIGHT_DATABASE_URL would otherwise silently create an empty SQLite file.
        for name in (name.removeprefix(ENV_PREFIX) for name in os.environ if name.startswith(ENV_PREFIX)):
            close_matches = get_close_matches(name.lower(), cls.model_fields, n=1, cutoff=0.8)
            if close_matches and close_matches != [name.lower()]:
                close_name = close_matches[0].upper()
                raise InputError(
                    f"{ENV_PREFIX}{name} is not a setting. Did you mean {ENV_PREFIX}{close_name}?"
                )
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            validation_issue = describe_validation_error(error.errors())
            prefix = "".join(f"{ENV_PREFIX}{name}: ".upper() for name in validation_issue.location)
            raise InputError(f"{prefix}{validation_issue.cause}.") from None

    @field_validator("database_url")
    @classmethod
    def _validate_database_url(cls, url: str | None) -> str | None:
        if url and not _parse_url(url, "postgres", "postgresql", "postgresql+psycopg"):
            raise ValueError("write it as postgresql://user:password@host/database, or unset it for SQLite")
        return url and "postgresql+psycopg:" + url.partition(":")[2]

    @field_validator("broker_url")
    @classmethod
    def _validate_broker_url(cls, url: str | None) -> str | None:
        if url and not _parse_url(url, "redis", "rediss"):
            raise ValueError("write it as redis://:password@host:6379/0, or unset it for the embedded worker")
        return url

    @field_validator("public_url")
    @classmethod
    def _validate_public_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parsed_url = _parse_url(url, "http", "https")
        if not parsed_url or parsed_url.path != "/":
            raise ValueError("write the address that users type, with no path: https://skills.example.edu")
        return str(parsed_url).rstrip("/")

    @model_validator(mode="after")
    def _validate_dependent_settings(self) -> Self:
        if self.broker_url and not self.database_url:
            raise ValueError(
                f"Celery workers share their data through Postgres. Set {ENV_PREFIX}DATABASE_URL too"
            )
        if not self.slot_queue_names:
            raise ValueError(
                f"A worker needs a slot. Raise {ENV_PREFIX}QUICK_SLOTS or {ENV_PREFIX}LONG_SLOTS"
            )
        oidc_values = [self.oidc_issuer, self.oidc_client_id, self.oidc_client_secret]
        if any(oidc_values) and not all([*oidc_values, self.public_url]):
            raise ValueError(
                f"For OpenID Connect, set all of {ENV_PREFIX}OIDC_ISSUER, {ENV_PREFIX}OIDC_CLIENT_ID, "
                f"{ENV_PREFIX}OIDC_CLIENT_SECRET and {ENV_PREFIX}PUBLIC_URL"
            )
        return self

    @property
    def allowed_hosts(self) -> list[str]:
        """The accepted values of the Host header."""
        public_host = urlsplit(self.public_url or "").hostname
        return [*LOOPBACK_HOSTS, public_host] if public_host else list(LOOPBACK_HOSTS)

    @property
    def uses_tls(self) -> bool:
        return (self.public_url or "").startswith("https:")

    @property
    def slot_queue_names(self) -> list[str]:
        """The queue name of each of a worker's slots."""
        return ["quick"] * self.quick_slots + ["long"] * self.long_slots

    def get_slot_memory_mb(self, queue_name: str) -> int:
        if queue_name == "long":
            return self.job_memory_mb
        limits = memory_budget.compute_slot_limits(
            self.quick_slots, self.long_slots, self.workers_per_machine
        )
        return min(limits.quick_mb, self.job_memory_mb)

    def check_worker_memory(self) -> None:
        """Reject a `job_memory_mb` with which the slots together could exceed this worker's memory."""
        total_mb = sum(map(self.get_slot_memory_mb, self.slot_queue_names))
        available_mb = memory_budget.get_worker_memory_mb(self.workers_per_machine)
        if total_mb > available_mb:
            raise InputError(
                f"With {ENV_PREFIX}JOB_MEMORY_MB={self.job_memory_mb}, the slots of this worker could use "
                f"{total_mb:,} MB together, but it has {available_mb:,} MB. Lower or unset that variable, "
                "or run fewer slots."
            )

    def create_private_file(self, name: str) -> Path:
        """Create the file `name` in `data_dir`, accessible only to the current OS user."""
        path = self.data_dir / name
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Leave the permissions of a shared directory, such as /tmp, unchanged.
            if all(entry.name.startswith("skillsight") for entry in self.data_dir.iterdir()):
                self.data_dir.chmod(0o700)
            path.touch(mode=0o600)
            path.chmod(0o600)
        except OSError as error:
            raise InputError(
                f"Cannot keep data in {self.data_dir}: {error.strerror}. Choose another --data-dir."
            ) from None
        return path


def _parse_url(url: str, *schemes: str) -> AnyUrl | None:
    """Return the parsed `url`, or None if it is invalid or its scheme is not in `schemes`."""
    try:
        parsed_url = AnyUrl(url)
    except ValidationError:
        return None
    return parsed_url if parsed_url.scheme in schemes else None
