"""A JSON column whose objects are stored with a format version."""

from typing import Any

from sqlalchemy import JSON, Dialect, TypeDecorator

from skillsight.serialization.versions import check_format_version


class VersionedJson(TypeDecorator[dict[str, Any]]):
    """Adds the key "version" on write, and checks and removes it on read. Without it, the version is 1."""

    impl = JSON
    cache_ok = True

    def __init__(self, format_name: str, version: int) -> None:
        super().__init__(none_as_null=True)
        self.format_name, self.version = format_name, version

    def process_bind_param(self, value: dict[str, Any] | None, dialect: Dialect) -> dict[str, Any] | None:
        return None if value is None else value | {"version": self.version}

    def process_result_value(self, value: dict[str, Any] | None, dialect: Dialect) -> dict[str, Any] | None:
        if value is not None:
            check_format_version(self.format_name, value.pop("version", 1), self.version)
        return value
